"""The mistakes that newcomers make get a message that says what to do instead."""

import json
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore import InputError, compare, evaluate, load_result

SQUARE = [[0, 0, 8, 0, 8, 8, 0, 8]]
OBJECTS = [
    {"image_id": i, "category_id": i % 2, "bbox": [0, 0, 8, 8], "segmentation": SQUARE}
    for i in range(4)
]
TRUTH = {
    "images": [{"id": i, "width": 16, "height": 16} for i in range(4)],
    "annotations": OBJECTS,
    "categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}],
}
DETECTIONS = [{**record, "score": 0.5} for record in OBJECTS]


@pytest.fixture(autouse=True)
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = evaluate(TRUTH, DETECTIONS)
    result.save("saved.boxscore")
    mask = boxscore.masks.encode(np.pad(np.ones((8, 8), bool), (0, 8)))
    segments = [{"image_id": 0, "file_name": "0.png", "segments_info": []}]
    for name, content in {
        "truth": TRUTH,
        "results": DETECTIONS,
        "masks": [{"image_id": 0, "category_id": 0, "segmentation": mask, "score": 1}],
        "figures": result.to_dict(),
        "panoptic": {"annotations": segments, "categories": [{"id": 1, "isthing": 1}]},
    }.items():
        Path(f"{name}.json").write_text(json.dumps(content, indent=1))
    Path("pointer.boxscore").write_text("version https://git-lfs.github.com/spec/v1\n")
    return result


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Score detections against ground truth"),
        ("eval truth.json", "usage: boxscore eval TRUTH DETECTIONS [options]\nboxscore eval: "),
        ("eval a b --protocol yolo", "For help, run: boxscore eval --help"),
        ("eval a b --per_class", "--per_class. Did you mean --per-class?"),
        ("miou a b --num_classes=3", "Did you mean --num-classes"),
        ("eval a b c", "boxscore eval: error: unrecognized arguments: c\n"),
        ("compare --fail-if-worse saved.boxscore b", "the option goes after the paths"),
        ("compare a b --fail-if-worse 5", "from 0 to 1, got '5'\n"),
    ],
)
def test_wrong_arguments(command, capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        command(*line.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare saved.boxscore figures.json", "figures.json: holds only figures"),
        ("compare truth.json figures.json results.json", "figures.json: holds only figures"),
        ("compare pointer.boxscore saved.boxscore", "git lfs pull"),
        ("eval truth.json saved.boxscore", "seems to be a result that boxscore saved"),
        ("eval panoptic.json panoptic.json", "which `boxscore panoptic` scores"),
        ("miou panoptic.json panoptic.json", "which `boxscore panoptic` scores"),
        ("panoptic truth.json masks.json", "`boxscore eval --iou-type segm`"),
        ("panoptic truth.json missing.json", "boxscore: error: truth.json: "),
        ("eval results.json truth.json", "boxscore: error: truth.json: "),
    ],
)
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_wrong_files(command, line, message):
    status, _, complaint = command(*line.split())
    assert status == 2
    assert message in complaint


@pytest.mark.parametrize(
    ("line", "has_hint"),
    [("masks.json", True), ("masks.json --iou-type bbox", False), ("results.json", False)],
)
def test_masks_that_are_scored_as_boxes_by_default_get_a_hint(command, line, has_hint):
    status, output, _ = command("eval", "truth.json", *line.split())
    assert (status, "--iou-type segm scores the masks" in output) == (0, has_hint)


def test_compare_says_that_it_takes_two_results(result):
    for arguments in (
        ("truth.json", "results.json", "results.json"),
        (TRUTH, result, result),
        ("saved.boxscore", "saved.boxscore"),
    ):
        with pytest.raises(InputError, match=r"a must be a result .* compare\(evaluate\(truth, a"):
            compare(*arguments)
    with pytest.raises(InputError, match="compare takes two results, got three"):
        compare(result, result, result)


@pytest.mark.parametrize(
    ("name", "message"), [("figures.json", "result.save"), ("pointer.boxscore", "git lfs pull")]
)
def test_load_result_says_what_another_file_is(name, message):
    with pytest.raises(InputError, match=message):
        load_result(name)


def test_a_comparison_without_any_interval_says_so_plainly(result):
    text = str(compare(result, evaluate(TRUTH, DETECTIONS[:3]), by="objects"))
    assert "No slice has enough images to tell whether B's AP is worse.\n" in text
    assert "None is in enough images to have an interval.\n" in text
