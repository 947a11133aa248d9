import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from analysis.variants import box
from boxscore import compare, evaluate, load_result, mean_iou_from_folders


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found(objects):
    return [{**each, "score": 1} for each in objects]


def write_models(images, found_by_a, found_by_b):
    """Write ground truth with one object an image, and two models that find the first few."""
    truth = [box(0, image=image) for image in range(images)]
    Path("truth.json").write_text(json.dumps({"annotations": truth}))
    for name, count in ("a", found_by_a), ("b", found_by_b):
        Path(f"{name}.json").write_text(json.dumps(found(truth[:count])))
        evaluate("truth.json", f"{name}.json").save(f"{name}.boxscore")


@pytest.mark.parametrize(
    ("counts", "options", "status"),
    [
        ((200, 160, 120), "--fail-if-worse", 1),
        ((200, 160, 120), "--fail-if-worse 0.05", 1),
        ((200, 160, 120), "--fail-if-worse 0.19", 0),
        ((200, 160, 120), "", 0),
        ((200, 160, 159), "--fail-if-worse", 0),
        ((200, 160, 160), "--fail-if-worse", 0),
        ((200, 120, 160), "--fail-if-worse", 0),
        ((200, 160, 120), "--fail-if-worse --metric AR100", 1),
        ((200, 160, 120), "--fail-if-worse --metric APl", 2),
        ((200, 160, 120), "--fail-if-worse --metric mAP", 2),
        ((200, 160, 120), "--fail-under AR100=0.6", 0),
        ((200, 160, 120), "--fail-under 0.61 --metric AR100", 1),
        ((4, 4, 0), "--fail-if-worse", 2),
        ((4, 4, 0), "--fail-if-worse --fail-under 0.1", 1),
        ((6, 6, 0), "--fail-if-worse", 2),
        ((4, 3, 3), "--fail-if-worse", 2),
        ((6, 3, 3), "--fail-if-worse", 0),
        ((8, 8, 6), "--fail-if-worse", 2),
        ((12, 2, 11), "--fail-if-worse", 0),
        ((20, 20, 0), "--fail-if-worse 0.5", 1),
    ],
)
def test_the_exit_status_of_a_comparison(command, counts, options, status):
    write_models(*counts)
    for inputs in "truth.json a.json b.json", "a.boxscore b.boxscore":
        outcome = command("compare", *inputs.split(), *options.split())
        assert (outcome[0], bool(outcome[2])) == (status, status != 0)


@pytest.mark.parametrize("images", [5, 19, 20, 500])
@pytest.mark.parametrize(("share_a", "share_b"), [(1, 0), (0, 1)])
def test_a_constant_difference_has_an_interval_of_some_width(images, share_a, share_b):
    truth = [box(0, image=image) for image in range(images)]
    a, b = (evaluate(truth, found(truth[: int(images * share)])) for share in (share_a, share_b))
    figure = compare(a, b).metrics["AR100"]
    if images < 20:
        assert figure.verdict == "too few images"
    else:
        # A kind of image with a share of 3 / `images` is absent from 5% of test sets.
        assert 3 / images < figure.high - figure.low < 10 / images
        assert figure.beyond_noise


@pytest.mark.parametrize("count", [0, 70, 100])
def test_an_unchanged_model_passes_on_ten_videos(command, count):
    images = [{"id": image, "video": image % 10} for image in range(100)]
    objects = [box(0, image=image) for image in range(100)]
    result = evaluate({"images": images, "annotations": objects}, found(objects[:count]))
    comparison = compare(result, result, groups="video", by="objects")
    for row in comparison.metrics["AP"].to_dict(), *comparison.per_class, *comparison.per_slice:
        assert (row["low"], row["high"], row["verdict"]) == (0, 0, "within the noise")
    result.save("a.boxscore")
    arguments = "compare a.boxscore a.boxscore --groups video --fail-if-worse"
    assert command(*arguments.split())[0] == 0


def test_a_figure_on_which_two_different_models_tie_keeps_its_noise():
    truth = [box(0, image=image) for image in range(100)]
    shifted = [box(image % 2, image=image) for image in range(100)]
    figure = compare(evaluate(truth, found(truth)), evaluate(truth, found(shifted))).metrics["AP50"]
    assert figure.low < figure.difference == 0 < figure.high


def test_a_failed_floor_still_writes_every_output(command):
    write_models(10, 5, 5)
    floors = "--fail-under AR100=0.5 --fail-under 0.6 --save out.boxscore --json out.json"
    status, output, complaint = command("eval", "truth.json", "a.json", *floors.split())
    assert (status, complaint) == (
        1,
        "boxscore: failed: the gate 'AP is at least 0.6' is not met: AP is 0.5050\n",
    )
    gates = json.loads(Path("out.json").read_text())["gates"]
    assert [gate["outcome"] for gate in gates] == ["passed", "failed"]
    assert "AR100 is 0.5000" in output
    assert load_result("out.boxscore").metrics["AR100"] == 0.5


@pytest.mark.parametrize("floor", ["40", "AP=", "AP=nan", "AP=-1"])
def test_a_floor_must_be_on_the_scale_of_the_figures(command, capsys, floor):
    with pytest.raises(SystemExit, match="2"):
        command("eval", "truth.json", "a.json", "--fail-under", floor)
    assert "expected a number from 0 to 1" in capsys.readouterr().err


def test_saved_results_and_predictions_give_one_comparison(command):
    write_models(40, 30, 25)
    expected = compare(*map(load_result, ("a.boxscore", "b.boxscore")), by="objects").to_dict()
    for inputs in (
        "truth.json --seed 0 a.json --level 0.95 b.json",
        "a.boxscore --seed 0 b.boxscore",
        "truth.json a.boxscore b.json",
    ):
        output = command("compare", *inputs.split(), "--slice-by", "objects", "--json", "-")[1]
        assert json.loads(output) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.json b.json", "a.json: not a result that --save wrote. To compare predictions"),
        ("a.boxscore b.boxscore --markdown out.md", "a.boxscore: is a saved result, but the first"),
        ("a.boxscore absent", "absent: No such file"),
        ("a.boxscore b.boxscore --protocol voc12", "--protocol does not apply to saved results"),
        ("truth.json a.json b.json --num-classes 3", "does not apply to the task detection"),
        ("truth.json a.boxscore b.json --protocol voc12", "the protocols differ in name"),
        ("a.boxscore b.boxscore --json b.boxscore", "would replace the input"),
    ],
)
def test_a_misuse_is_explained(command, arguments, cause):
    write_models(9, 3, 3)
    status, _, complaint = command("compare", *arguments.split())
    assert (status, cause in complaint) == (2, True), complaint


@pytest.mark.filterwarnings("default::boxscore.InputWarning")
def test_ground_truth_that_is_not_read_draws_a_warning(command):
    write_models(9, 3, 3)
    status, _, complaint = command("compare", "truth.json", "a.boxscore", "b.boxscore")
    assert (status, "truth.json: is not read" in complaint) == (0, True), complaint


def test_label_maps_and_panoptic_files_are_recognized_and_gated(command):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 3, size=(24, 8, 8), dtype=np.uint8)
    segments = [{"id": label, "category_id": label} for label in (1, 2)]
    content = {
        "annotations": [
            {"image_id": i, "file_name": f"{i}.png", "segments_info": segments} for i in range(24)
        ],
        "categories": [{"id": label, "isthing": 1} for label in (1, 2)],
    }
    for name, noise in ("truth", 0), ("old", 0.05), ("new", 0.2):
        maps = np.where(rng.random(truth.shape) < noise, 3 - truth, truth)
        Path(f"{name}.json").write_text(json.dumps(content))
        for folder, images in (name, maps[..., None] * np.uint8([1, 0, 0])), (f"{name}s", maps):
            Path(folder).mkdir()
            for index, pixels in enumerate(images):
                Image.fromarray(pixels).save(f"{folder}/{index}.png")

    for task, suffix, metric in ("miou", "s", "mIoU"), ("panoptic", ".json", "PQ"):
        truth_path, old, new = (name + suffix for name in ("truth", "old", "new"))
        status, output, _ = command("compare", truth_path, old, new, "--fail-if-worse")
        assert (status, f"{metric} is not worse  failed" in output) == (1, True)
        assert command(task, truth_path, old, "--save", f"{task}.boxscore")[0] == 0
        assert command("compare", truth_path, new, f"{task}.boxscore", "--fail-if-worse")[0] == 0
    assert "got mIoU and panoptic" in command("compare", "miou.boxscore", "panoptic.boxscore")[2]
    expected = compare(*(mean_iou_from_folders("truths", name) for name in ("olds", "news")))
    assert str(expected) in command("compare", "truths", "olds", "news", "--task", "miou")[1]


def test_names_stay_text_in_markdown(command):
    markdown_it = pytest.importorskip("markdown_it")
    names = ["a|b", "**c**", "<img src=x>", "[d](e)", "_f_ g_h", "@i #1", "`j` \\", "www.k.l &lt;"]
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    objects = [box(0, category=index) for index in range(len(names))]
    Path("truth.json").write_text(json.dumps({"annotations": objects, "categories": categories}))
    Path("a.json").write_text(json.dumps(found(objects)))
    output = command("eval", "truth.json", "a.json", "--per-class", "--markdown")[1]

    tokens = markdown_it.MarkdownIt("commonmark").enable("table").parse(output)
    assert sum(token.type == "table_open" for token in tokens) == 2
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    texts = [piece.content for piece in pieces]
    assert set(names) <= {text.replace("\N{WORD JOINER}", "") for text in texts}
    assert not any(re.search(r"@\w|#\d|www\.", text) for text in texts)


@pytest.mark.parametrize(("count", "status"), [(160, 0), (120, 1)])
def test_the_workflow_of_the_manual_gates_a_model(count, status):
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8")
    script = textwrap.dedent(re.search(r"run: \|\n(.*?)```", page, re.S)[1])
    write_models(200, 160, count)
    Path("a.boxscore").rename("baseline.boxscore")
    Path("b.json").rename("candidate.json")
    script = f'boxscore() {{ "$PYTHON" -m boxscore "$@"; }}\n{script}'
    environment = os.environ | {"PYTHON": sys.executable, "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(["bash", "-e", "-c", script], env=environment, capture_output=True)
    assert done.returncode == status, done.stderr
    outcome = "failed" if status else "passed"
    assert f"| AP is not worse by more than 0.005 | {outcome} |" in Path("summary.md").read_text()


def test_flat_dicts_hold_only_floats():
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "cat"}, {"id": 3, "name": "dog"}]
    objects = [box(0, image=i, category=1 + i % 3) for i in range(30)]
    result = evaluate({"annotations": objects, "categories": categories}, found(objects[:15]))
    np.testing.assert_equal(result.to_flat_dict(), result.metrics)
    flat = result.to_flat_dict(prefix="val/", per_class=True)
    assert [flat[f"val/AR/{name}"] for name in ("cat_1", "cat_2", "dog")] == [0.5] * 3
    assert result.intervals().to_flat_dict()["AP/low"] == result.intervals()["AP"].low
    assert compare(result, result).to_flat_dict()["AP/difference"] == 0
    for each in result, result.errors(), result.operating_points(), result.slices("objects"):
        assert set(map(type, each.to_flat_dict(per_class=True).values())) == {float}
