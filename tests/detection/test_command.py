"""`boxscore eval`."""

import json
import subprocess
import sys

import pytest

import boxscore
from detection.synthetic import make_coco

TRUTH, RESULTS = make_coco(0)
TRUTH["categories"][0]["name"] = "猫\x1b[31m"


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "truth.json", tmp_path / "results.json"
    for path, content in zip(paths, (TRUTH, RESULTS), strict=True):
        path.write_text(json.dumps(content))
    return paths


def test_prints_the_tables_with_names_as_text(command, files):
    status, output, errors = command("eval", *files, "--per-class")
    assert (status, errors) == (0, "")
    assert output.startswith(str(boxscore.evaluate(*files)))
    assert "猫\\x1b[31m" in output


def test_json_goes_to_a_file_or_to_standard_output(command, files, tmp_path):
    expected = boxscore.evaluate(*files).to_dict()
    assert json.loads(command("eval", *files, "--json", "-")[1]) == expected
    assert "AP50" in command("eval", *files, "--json", tmp_path / "out.json")[1]
    assert json.loads((tmp_path / "out.json").read_text()) == expected


def test_options_reach_evaluate(command, files):
    images = [image["id"] for image in TRUTH["images"][:6]]
    options = "--protocol voc07 --iou-thresholds 0.3 0.4 --max-detections 3 --area-range tiny=0:300"
    output = command("eval", *files, *options.split(), "--images", *images, "--json", "-")[1]
    expected = boxscore.evaluate(
        *files,
        protocol="voc07",
        iou_thresholds=[0.3, 0.4],
        max_detections=3,
        area_ranges={"tiny": (0, 300)},
        images=images,
    )
    assert json.loads(output) == expected.to_dict()


def test_bad_input_gives_one_line_and_status_2(command, files):
    for arguments, cause in [
        (files[::-1], "swapped"),
        ([files[0], "nowhere.json"], "nowhere.json: No such file"),
        ([*files, "--json", files[0].parent / "no/out.json"], "out.json: cannot be written"),
    ]:
        status, output, errors = command("eval", *arguments)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert cause in errors


def test_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "boxscore", "--version"], capture_output=True)
    assert done.stdout.decode().strip() == f"boxscore {boxscore.__version__}"


def test_ids_may_be_separated_by_commas(command, files):
    images = [str(image["id"]) for image in TRUTH["images"][:3]]
    spaced = command("eval", *files, "--images", *images)
    assert "3 images" in spaced[1]
    assert command("eval", *files, "--images", ",".join(images)) == spaced


def test_the_level_is_shown_unrounded(command, files):
    assert "99.9% intervals" in command("eval", *files, "--intervals", "--level", "0.999")[1]


def test_a_folder_with_json_and_notes_gets_a_hint(command, files, tmp_path):
    (tmp_path / "notes.txt").write_text("from the second run")
    assert "For COCO JSON, give the file" in command("eval", tmp_path, files[1])[2]


@pytest.mark.parametrize(
    ("options", "recall"),
    [
        ("--protocol voc12", 1),
        ("--protocol voc12 --no-ignore-difficult", 0.5),
        ("", 0.5),
        ("--ignore-difficult", 1),
    ],
)
def test_difficult_objects_count_or_are_ignored(command, files, options, recall):
    easy = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    files[0].write_text(json.dumps([easy, {**easy, "bbox": [50, 0, 9, 9], "difficult": 1}]))
    files[1].write_text(json.dumps([{**easy, "score": 1}]))
    output = command("eval", *files, *options.split(), "--json", "-")[1]
    assert json.loads(output)["per_class"][0]["AR"] == recall


@pytest.mark.parametrize(("pairing", "recall"), [("id", 0), ("stem", 1)])
def test_images_pair_by_id_or_by_stem(command, files, pairing, recall):
    images = [{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}]
    record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    files[0].write_text(json.dumps({"images": images, "annotations": [record]}))
    files[1].write_text(json.dumps([{**record, "image_id": 2, "score": 1}]))
    output = command("eval", *files, "--pair-images-by", pairing, "--json", "-")[1]
    assert json.loads(output)["metrics"]["AR100"] == recall


def test_groups_must_be_a_field_of_the_images(command, files):
    status, _, message = command("eval", *files, "--intervals", "--groups", "video")
    assert status == 2
    assert "video" in message
