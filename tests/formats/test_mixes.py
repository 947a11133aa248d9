"""Every mix of formats gives pycocotools' numbers, also as people save their files."""

import json
import pickle
from functools import partial

import pytest

import boxscore
from boxscore import read_text, read_voc, read_yolo
from detection.reference import as_stats, pycocotools
from formats import samples as s

EXPECTED = pycocotools(s.coco_truth(), s.coco_results()).stats


def assert_right(result):
    # Classes in another order are summed in another order.
    assert as_stats([*result.metrics.values()]) == pytest.approx(EXPECTED, rel=0, abs=1e-14)


def bare(name="."):
    return lambda folder: folder / name


def own_ids():
    whole = s.coco_truth()
    records = s.coco_results()
    for each in whole["images"]:
        each.update(id=24 - each["id"], file_name="C:\\photos\\" + each["file_name"][:-3] + "PNG")
    for each in whole["categories"]:
        each["id"] = 5 - each["id"]
    for each in records:
        each.update(image_id=24 - each["image_id"], category_id=5 - each["category_id"])
    return {**whole, "annotations": records}


CLASSES = {"classes.txt": "\n".join(s.NAMES) + "\n"}
TRUTHS = {
    "coco": ({"t.json": s.coco_truth()}, bare("t.json")),
    "voc": (s.voc_files(), bare()),
    "voc root": (s.inside("Annotations", s.voc_files()), bare()),
    "yaml": (s.yolo_dataset(), bare("data.yaml")),
    "yolo root": (s.yolo_dataset(s.yolo_files(shape=s.quadrilateral)), bare()),
    "yolo labels": (s.yolo_dataset(s.yolo_files() | CLASSES), bare("labels/val")),
    "darknet": (s.yolo_files() | s.image_files(), partial(read_yolo, names=s.NAMES)),
    "text": (
        s.text_files() | s.inside("photos", s.image_files()),
        lambda folder: read_text(folder, box_format="xyxy", image_folder=folder / "photos"),
    ),
    "dota": (s.inside("labelTxt", s.dota_files()), bare()),
}
DETECTIONS = {
    "whole coco": ({"d.json": own_ids()}, bare("d.json")),
    "ultralytics": (
        {"d.json": s.ultralytics_results()},
        lambda folder: read_yolo(folder / "d.json", names=s.NAMES),
    ),
    "voc xml": (s.voc_files(s.DETECTIONS), bare()),
    "devkit": (
        s.per_class("comp4_1f-2_det_val_", s.corners) | {"comp1_cls_val_no.txt": "z 1"},
        bare(),
    ),
    "class files": (s.per_class("", s.corners), read_voc),
    "yolo": (
        s.inside("labels", s.yolo_files(s.DETECTIONS) | CLASSES)
        | s.inside("images", s.image_files()),
        read_yolo,
    ),
    "yolo polygons": (
        s.yolo_files(s.DETECTIONS, s.quadrilateral) | CLASSES | s.image_files(),
        bare(),
    ),
    "text": (s.text_files(s.DETECTIONS, s.centered), partial(read_text, box_format="cxcywh")),
    "task1": (s.per_class("Task1_", s.quadrilateral), bare()),
    "task2": (s.per_class("Task2_", s.corners), bare()),
}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    return [
        {
            name: read(s.write(tmp_path_factory.mktemp("dataset"), files))
            for name, (files, read) in formats.items()
        }
        for formats in (TRUTHS, DETECTIONS)
    ]


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("detections", DETECTIONS)
def test_any_mix(datasets, truth, detections):
    result = boxscore.evaluate(datasets[0][truth], datasets[1][detections])
    assert_right(result)
    assert {row["name"] for row in result.per_class} == {*s.NAMES}


def test_a_dataset_is_unchanged_by_use_and_a_result_pickles(datasets):
    truth, detections = datasets[0]["darknet"], datasets[1]["yolo"]
    before = pickle.dumps((truth, detections))
    assert_right(pickle.loads(pickle.dumps(boxscore.evaluate(truth, detections))))
    assert pickle.dumps((truth, detections)) == before


def in_lines(change):
    return lambda name, data: (name, data if name.endswith((".yaml", ".json")) else change(data))


SAVINGS = {
    "byte order mark": lambda name, data: (name, b"\xef\xbb\xbf" + data),
    "windows": lambda name, data: (name, data.replace(b"\n", b"\r\n")),
    "old mac": lambda name, data: (name, data.replace(b"\n", b"\r")),
    "no last line end": lambda name, data: (name, data.rstrip()),
    "upper-case extension": lambda name, data: (name[:-3] + name[-3:].upper(), data),
    "decomposed accents": lambda name, data: (name.replace("ü", "u\u0308"), data),
    "blank lines": lambda name, data: (
        name,
        data + b"\n \n" if name == "classes.txt" else b"\n" + data.replace(b"\n", b" \n\n"),
    ),
    "tabs": in_lines(lambda data: data.replace(b" ", b"\t ")),
    "12.0 for 12": in_lines(
        lambda data: data.replace(b"\n1 ", b"\n1.0 ").replace(b"2</", b"2.0</")
    ),
}
STRAYS = {
    ".DS_Store": b"\0\xff",
    "._z.txt": b"\0\xff",
    "._z.xml": b"\0",
    "README.dataset.txt": "Hi",
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("truth", "detections"),
    [("voc", "devkit"), ("yolo labels", "text"), ("text", "yolo"), ("dota", "task1")],
)
def test_files_as_people_save_them(tmp_path, saving, truth, detections):
    datasets = []
    for number, (files, read) in enumerate([TRUTHS[truth], DETECTIONS[detections]]):
        folder = s.write(tmp_path / str(number), files)
        for path in [*folder.rglob("*.txt"), *folder.rglob("*.xml")]:
            name, data = SAVINGS[saving](path.name, path.read_bytes())
            path.unlink()
            s.write(path.parent, {name: data, **STRAYS})
        datasets.append(read(folder))
    assert_right(boxscore.evaluate(*datasets))


@pytest.mark.parametrize(
    ("truth", "detections", "options"),
    [
        ("voc", "text", "--box-format cxcywh"),
        ("text", "text", "--box-format xyxy --detections-box-format cxcywh"),
        ("yaml", "yolo", "--format yolo --split val"),
        ("coco", "class files", "--detections-format voc --categories cat 2 猫 no"),
        ("voc", "yolo", "--detections-format yolo --class-map 0=cat"),
    ],
)
def test_the_command_line(command, tmp_path, truth, detections, options):
    folders = [
        s.write(tmp_path / "truth", TRUTHS[truth][0]) / ("t.json" if truth == "coco" else ""),
        s.write(tmp_path / "found", DETECTIONS[detections][0]),
    ]
    status, output, errors = command("eval", *folders, *options.split(), "--json", "-")
    assert (status, errors) == (0, "")
    assert json.loads(output)["metrics"]["AP"] == pytest.approx(EXPECTED[0], abs=1e-14)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--normalized", "--normalized applies to neither input"),
        ("--truth-box-format xyxy", "--truth-box-format does not apply to"),
        ("--class-map 0=1 cat", "--class-map takes one rule, or pairs"),
        ("--class-map -2", "class_map, unless it is a dict, must be one of 'same'"),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(command, tmp_path, options, cause):
    s.write(tmp_path, {"t.json": s.coco_truth(), "d.json": s.coco_results()})
    status, _, errors = command("eval", tmp_path / "t.json", tmp_path / "d.json", *options.split())
    assert status == 2
    assert cause in errors
