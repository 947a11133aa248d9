"""Threads, signals, memory and start-up."""

import ast
import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore._utils.files import write_whole
from detection.synthetic import make_coco

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


def run(code, package="boxscore", **variables):
    """Return the output of a new interpreter. The time limit only turns a hang into a failure."""
    program = f"import numpy as np, {package}\n" + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | variables,
    )
    return (done.stdout + done.stderr).strip()


def run_within(megabytes, code):
    """Run code with that much address space beyond what the interpreter has after its imports."""
    limit = f"""
        import resource
        boxscore.set_num_threads(2)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + ({megabytes} << 20),) * 2)
    """
    return run(textwrap.dedent(limit) + textwrap.dedent(code), MALLOC_ARENA_MAX="1")


def test_importing_loads_nothing_heavy():
    heavy = "torch", "matplotlib", "PIL", "yaml", "jinja2", "scipy", "pandas", "xml"
    assert run(f"import sys; print([m for m in {heavy} if m in sys.modules])") == "[]"


def test_scoring_boxes_loads_no_other_metric():
    code = """
    import sys
    from boxscore import cli
    cli.main(["eval", *{}])
    unused = "calibration", "segmentation", "detection.analysis", "detection.formats.yolo"
    print([name for name in unused if "boxscore." + name in sys.modules])
    """.format([str(EXAMPLES / name) for name in ("truth.json", "results.json")])
    assert run(code).endswith("\n[]")


def test_scoring_coco_files_loads_no_other_reader_and_no_slow_library():
    code = """
    import sys
    result = boxscore.evaluate(*{})
    assert result.metrics["AP"] > 0.3
    print(*sys.modules)
    """.format([str(EXAMPLES / name) for name in ("truth.json", "results.json")])
    before = run("import sys; print(*sys.modules)", package="sys").split()
    loaded = {name.removeprefix("boxscore.") for name in run(code).split() if name not in before}
    readers = {name.split(".", 2)[2] for name in loaded if name.startswith("detection.formats.")}
    assert readers == {"coco", "coco.reader", "coco.fields", "coco.memory", "coco.rotation"}
    assert not loaded & {
        "csv",
        "html",
        "pathlib",
        "_utils.class_names",
        "detection.checks.evidence",
    }


def test_threads_can_be_the_first_to_use_a_name():
    code = """
    import time
    from concurrent.futures import ThreadPoolExecutor
    from importlib.machinery import SourceFileLoader

    def let_another_thread_in(loader, spec):
        if spec.name == "boxscore.detection.formats":
            pending.append(pool.submit(getattr, boxscore, "read_coco"))
            time.sleep(0.1)

    pending, SourceFileLoader.create_module = [], let_another_thread_in
    with ThreadPoolExecutor() as pool:
        print(boxscore.read_voc.__name__, pending[0].result().__name__)
    """
    assert run(code) == "read_voc read_coco"


def test_type_checkers_see_the_public_names():
    stub = ast.parse(Path(boxscore.__file__).with_suffix(".pyi").read_text("utf-8"))
    homes = {alias.name: line.module for line in stub.body for alias in line.names}
    assert sorted(homes) == dir(boxscore)
    for name, home in homes.items():
        assert getattr(boxscore, name) is getattr(importlib.import_module(home), name)
    assert not hasattr(boxscore, "evaluation")


def test_the_environment_can_force_a_simd_target():
    show = "print(boxscore.build_info()['simd'])"
    assert run(show, BOXSCORE_SIMD="baseline") == "baseline"
    assert "BOXSCORE_SIMD must be a target that this CPU runs" in run(show, BOXSCORE_SIMD="mmx")


def many_jobs():
    rng = np.random.default_rng(0)
    truth, results = make_coco(0, images=100, clutter=500)
    dataset, text = boxscore.read_coco(truth), json.dumps(results).encode()
    outlines = make_coco(1, "segm", images=60, clutter=40)
    boxes = boxscore.box_convert(rng.random((4000, 4)) * [500, 500, 50, 50], "xywh", "xyxy")
    labels, scores = rng.integers(0, 9, (2, 4, 512, 512), np.uint8), rng.random(10**6)
    return [
        lambda: boxscore.evaluate(dataset, text).metrics,
        lambda: boxscore.evaluate(dataset, results).intervals(16)["AP"],
        lambda: boxscore.evaluate(*outlines, iou_type="boundary").metrics,
        lambda: boxscore.box_iou(boxes, boxes[:500]).sum(),
        lambda: boxscore.nms(boxes, scores[:4000], 0.5).tolist(),
        lambda: boxscore.mean_iou(*labels, num_classes=9).metrics,
        lambda: boxscore.ece(scores, scores > 0.4).metrics,
    ]


def test_python_threads_may_call_at_once(threads):
    jobs = many_jobs()
    expected = [job() for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(lambda job: job(), [job for job in jobs for _ in range(4)])]
    np.testing.assert_equal(results, [result for result in expected for _ in range(4)])


@linux_only
def test_a_forked_child_can_use_threads(threads):
    job = many_jobs()[0]
    expected = job()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(job()), daemon=True)
    child.start()
    assert receiver.poll(120)
    assert receiver.recv() == expected
    child.join()


CROWD = """
    def crowd(count, images):
        rng = np.random.default_rng(0)
        ids = np.arange(count) % images
        boxes = np.c_[rng.random((count, 2)) * 1e4, np.full((count, 2), 20)]
        truth = {"image_id": ids, "category_id": 0 * ids, "bbox": boxes}
        return truth, {**truth, "score": rng.random(count)}
"""


@linux_only
@pytest.mark.parametrize("images", [1, 2])
def test_ctrl_c_stops_work_that_would_take_hours(images):
    code = f"""{CROWD}
    import signal
    datasets = [*map(boxscore.read_coco, crowd(4_000_000, {images}))]
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 2)
    try:
        boxscore.evaluate(*datasets, protocol="voc12")
    except KeyboardInterrupt:
        print("stopped")
    """
    assert run(code) == "stopped"


@linux_only
@pytest.mark.limits_memory
def test_an_image_of_20000_objects_needs_no_matrix():
    code = f"""{CROWD}
    print(boxscore.evaluate(*crowd(20_000, 1), max_detections=20_000).metrics["AR20000"])
    """
    assert run_within(150, code) == "1.0"


@linux_only
@pytest.mark.limits_memory
def test_running_out_of_memory_is_an_exception():
    code = """
    text = b"[" + b'{"bbox": [0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]},' * 10**6 + b"{}]"
    try:
        boxscore.read_coco(text)
    except MemoryError:
        print("out of memory")
    """
    assert run_within(200, code) == "out of memory"


@linux_only
@pytest.mark.limits_memory
@pytest.mark.parametrize(
    ("side", "mask", "message"),
    [
        (65_535, "[[0, 0, 1e11, 0, 1e11, 1e11]]", "1.0"),
        (10**6, "[[0, 0, 9, 0, 9, 9]]", "pixels"),
        (50, "{'size': [50, 50], 'counts': [4 * 10**9] * 9}", "counts"),
        (50, "{'size': [10**12, 10**12], 'counts': 'o'}", "size"),
    ],
)
def test_no_allocation_follows_a_number_from_a_file(side, mask, message):
    code = f"""
    records = [dict(image_id=1, category_id=1, score=1, area=9, segmentation={mask})]
    truth = dict(images=[dict(id=1, height={side}, width={side})], annotations=records)
    try:
        print(boxscore.evaluate(truth, records, iou_type="segm").metrics["AR1"])
    except boxscore.InputError as error:
        print(error)
    """
    output = run_within(100, code)
    assert message in output
    assert "Traceback" not in output


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    (path := tmp_path / "result.json").write_text("old")

    def interrupted():
        with write_whole(path) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("result.json", "old")
    ]
