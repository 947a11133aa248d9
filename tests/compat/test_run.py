"""`boxscore run`, with real processes."""

import json
import os
import signal
import subprocess
import sys
import venv
from importlib.util import find_spec

import pytest

from compat.processes import BOXSCORE_RUN, HIDE_ORIGINALS, python, with_sitecustomize

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
SHOW_LIBRARY = "import pycocotools.coco as coco; print(coco.__name__)"


def run(*command, **options):
    return subprocess.run([*BOXSCORE_RUN, *command], capture_output=True, text=True, **options)


def test_it_reaches_children_and_leaves_no_file(tmp_path):
    script = f"""
import multiprocessing, subprocess, sys
if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=exec, args=[{SHOW_LIBRARY!r}])
    child.start()
    child.join()
    subprocess.run([sys.executable, "-c", {SHOW_LIBRARY!r}])
    {SHOW_LIBRARY}
"""
    (tmp_path / "train.py").write_text(script)
    done = run(sys.executable, "train.py", cwd=tmp_path)
    assert (done.stdout.split(), done.stderr) == (["boxscore.cocoapi.coco"] * 3, "")
    assert os.listdir(tmp_path) == ["train.py"]


@pytest.mark.parametrize("before", [[], ["--"], ["--threads", "3"], BOXSCORE_RUN])
def test_arguments_and_input_pass_untouched(before):
    arguments = ["--help", "--", "--threads", "x", "--version", "", "a b", "$HOME", "*", "-", "--"]
    script = "import json, sys; print(json.dumps([*sys.argv[1:], input()]))"
    done = run(*before, sys.executable, "-c", script, *arguments, input="typed")
    assert json.loads(done.stdout) == [*arguments, "typed"]


def test_only_pythonpath_changes():
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    plain, changed = (json.loads(python("-c", show, under_run=flag)) for flag in (False, True))
    assert {name for name, _ in plain.items() ^ changed.items()} == {"PYTHONPATH"}


def test_threads_reach_the_command():
    show = "import boxscore; print(boxscore.build_info()['threads'])"
    assert run("--threads", "3", sys.executable, "-c", show).stdout == "3\n"


def test_python_starts_as_it_would_have():
    show = "import json, sys; print(json.dumps([sys.path, [*sys.modules]]))"
    plain_path, plain_modules = json.loads(python("-c", show))
    path, modules = json.loads(python("-c", show, under_run=True))
    assert path == plain_path
    assert not {"boxscore", "numpy", "typing", "importlib.metadata"} & {*modules} - {*plain_modules}


def test_another_sitecustomize_still_runs(tmp_path):
    variables = with_sitecustomize(tmp_path, "print('first'); marker = 'mine'")
    script = f"import sitecustomize; print(sitecustomize.marker); {SHOW_LIBRARY}"
    output = python("-c", script, under_run=True, **variables)
    # The `boxscore` command is a Python too, and so may have printed the same before.
    assert output.split()[-3:] == ["first", "mine", "boxscore.cocoapi.coco"]


def test_a_python_without_boxscore_keeps_its_own_packages(tmp_path):
    builder = venv.EnvBuilder(symlinks=os.name == "posix")
    builder.create(tmp_path / "bare")
    bare_python = builder.ensure_directories(tmp_path / "bare").env_exe
    (tmp_path / "lvis.py").write_text("print('own')")
    script = """
import importlib.metadata, importlib.util, os, sys
sys.path = [folder for folder in sys.path if not os.path.isdir(os.path.join(folder, "boxscore"))]
import lvis
print(importlib.util.find_spec("pycocotools"), [*importlib.metadata.distributions(name="lvis")])
"""
    done = run(bare_python, "-c", script, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("own\nNone []\n", "")


def test_the_exit_status_is_the_commands():
    assert run(sys.executable, "-c", "raise SystemExit(37)").returncode == 37


@needs_posix
def test_signals_reach_the_command():
    script = """
import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
print(flush=True)
time.sleep(60)
"""
    with subprocess.Popen(
        [*BOXSCORE_RUN, sys.executable, "-c", script], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 9


@needs_posix
@pytest.mark.parametrize("name", ["TERM", "PIPE"])
def test_a_signal_that_ends_the_command_is_reported(name):
    assert run("sh", "-c", f"kill -{name} $$").returncode == -getattr(signal, f"SIG{name}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command to run"),
        (["no-such-program"], "cannot run 'no-such-program': not found"),
        (["train.py"], "put python before a script"),
    ],
)
def test_a_missing_command_is_an_error(command, arguments, message):
    status, _, error = command("run", *arguments)
    assert status == 2
    assert message in error


@pytest.mark.parametrize("variable", ["BOXSCORE_NUM_THREADS", "BOXSCORE_SIMD"])
@pytest.mark.parametrize("as_script", [False, True])
def test_a_bad_variable_gives_one_message(tmp_path, variable, as_script):
    script = tmp_path / "boxscore"
    script.write_text("from boxscore.__main__ import run; run()")
    command = [sys.executable, *([script] if as_script else ["-m", "boxscore"]), "eval", "-h"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {variable: "x"})
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert message.startswith(f"boxscore: error: {variable} must be")


TORCHMETRICS = """
import json, sys, torch
from torchmetrics.detection import MeanAveragePrecision

torch.manual_seed(0)
preds, targets = [], []
for count in 4, 0, 7, 1, 5:
    corners, labels = 200 * torch.rand(count, 2), torch.randint(3, (count,))
    boxes = torch.cat([corners, corners + 20 + 45 * labels[:, None]], dim=1)
    targets.append({"boxes": boxes, "labels": labels})
    moved = boxes.repeat(2, 1) + 3 * torch.randn(2 * count, 4)
    preds.append({"boxes": moved, "labels": labels.repeat(2), "scores": torch.rand(2 * count)})

report = {}
for backend in "pycocotools", "faster_coco_eval":
    metric = MeanAveragePrecision(backend=backend, class_metrics=True)
    metric.update(preds, targets)
    figures = {name: value.tolist() for name, value in metric.compute().items()}
    report[backend] = {"figures": figures, "module": sys.modules[backend].__name__}
print(json.dumps(report))
"""


def test_torchmetrics_needs_neither_of_its_back_ends(tmp_path):
    if not (find_spec("torchmetrics") and find_spec("faster_coco_eval")):
        pytest.skip("needs torchmetrics and faster-coco-eval")
    hidden = with_sitecustomize(tmp_path, HIDE_ORIGINALS)
    ours = json.loads(python("-c", TORCHMETRICS, under_run=True, **hidden))
    for backend, reference in json.loads(python("-c", TORCHMETRICS)).items():
        assert reference["module"] == backend
        assert ours[backend]["module"].startswith("boxscore.")
        assert ours[backend]["figures"] == reference["figures"]
        assert 0 < reference["figures"]["map"] < 1
