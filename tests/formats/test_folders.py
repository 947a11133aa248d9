"""What lies around label files: subfolders, files of class names, and names that are not text."""

import os
import subprocess
import sys
from functools import partial

import pytest

from boxscore import (
    InputError,
    InputWarning,
    evaluate,
    read_coco,
    read_dota,
    read_text,
    read_voc,
    read_yolo,
)
from formats import samples as s
from formats.test_mixes import DETECTIONS, TRUTHS, assert_right

LINE = "1 0.5 0.5 0.25 0.25\n"
xyxy = partial(read_text, box_format="xyxy")
yolo = partial(read_yolo, image_size=(64, 64))


def scatter(files):
    """Move all but the first file into subfolders."""
    folders = ["", "cam2/", "cam2/night/", "cam3/", "cam3/"]
    return {
        folder + name: content
        for folder, (name, content) in zip(folders, files.items(), strict=False)
    }


@pytest.mark.parametrize(
    ("files", "read"),
    [
        (scatter(s.voc_files()), str),
        (s.inside("Annotations", scatter(s.voc_files())), str),
        (s.inside("cam1", s.voc_files()), str),
        (scatter(s.dota_files()), str),
        (s.inside("labelTxt", scatter(s.dota_files())), read_dota),
        (scatter(s.text_files()), xyxy),
        (s.inside("cam1", s.yolo_files() | s.image_files()), partial(read_yolo, names=s.NAMES)),
    ],
)
def test_objects_in_subfolders_count(tmp_path, files, read):
    detections = xyxy(s.write(tmp_path / "d", s.text_files(s.DETECTIONS)))
    result = evaluate(read(s.write(tmp_path / "t", files)), detections)
    assert sum(row["objects"] for row in result.per_class) == len(s.OBJECTS)
    # Ties in score go by the order of the images, which subfolders change.
    assert result.metrics["AP"] == pytest.approx(
        evaluate(s.coco_truth(), s.coco_results()).metrics["AP"], abs=0.01
    )


@pytest.mark.parametrize(
    ("files", "read"),
    [
        (s.per_class("comp4_det_val_", s.corners), str),
        (s.per_class("", s.corners), read_voc),
        (s.per_class("Task1_", s.quadrilateral), str),
        (s.text_files(s.DETECTIONS), xyxy),
    ],
)
def test_detections_in_subfolders_count(tmp_path, files, read):
    assert_right(evaluate(s.coco_truth(), read(s.write(tmp_path, scatter(files)))))


def test_labels_in_subfolders_find_their_images_in_a_flat_folder(tmp_path):
    s.write(tmp_path, {"t/cam2/a.txt": "cat 1 1 9 9", "photos/a.png": (32, 16)})
    images = xyxy(tmp_path / "t", image_folder=tmp_path / "photos").images
    assert (images.ids("id").values, images.numbers("width").tolist()) == (["cam2/a"], [32])


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [("a.xml", "<annotation/>", read_voc), ("a.txt", "", read_dota), ("a.txt", "", xyxy)],
)
def test_splits_are_not_mixed(tmp_path, name, content, read):
    with pytest.raises(InputError, match="holds the splits train, valid"):
        read(s.write(tmp_path, {f"train/{name}": content, f"valid/{name}": content}))


def test_the_splits_of_a_devkit_below_the_folder_are_not_mixed(tmp_path):
    files = s.inside("Annotations", s.voc_files()) | {"ImageSets/Main/val.txt": "z"}
    with pytest.raises(InputError, match=r"several splits\. Give .*VOC2007, and choose"):
        evaluate(s.write(tmp_path, s.inside("VOC2007", files)), [])


@pytest.mark.parametrize(
    ("files", "read", "unread"),
    [
        ({"labels/a.txt": LINE, "b.txt": LINE}, yolo, "b.txt"),
        ({"Annotations/a.xml": "<annotation/>", "b.xml": "<annotation/>"}, read_voc, "b.xml"),
        ({"comp4_det_val_cat.txt": "", "dog.txt": "a .9 1 1 9 9"}, read_voc, "dog.txt"),
    ],
)
def test_label_files_that_are_not_read_are_reported(tmp_path, files, read, unread):
    with pytest.warns(InputWarning, match=f"{unread} and any other files like it were not read"):
        read(s.write(tmp_path, files))


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_back_up_adds_no_objects(tmp_path):
    (tmp_path / "again").symlink_to(s.write(tmp_path, {"a.txt": LINE}))
    assert len(yolo(tmp_path)) == 1


@pytest.mark.parametrize(
    ("labels", "names_file", "given"),
    [
        ("obj_train_data", "obj.names", "obj_train_data"),
        ("obj_train_data", "obj.names", ""),
        ("labels", "classes.txt", "labels"),
        ("labels", "classes.txt", ""),
        ("labels/val", "classes.txt", "labels/val"),
        ("labels/val", "labels/classes.txt", "labels/val"),
        ("labels/val", "fruit.yaml", "labels/val"),
        ("valid/labels", "data.yaml", "valid/labels"),
        ("valid/labels", "data.yaml", "valid"),
        ("batch", "fruit.names", "batch/a.txt"),
        ("labels", "label_list.txt", "labels"),
        ("labels", "classes.csv", "labels"),
    ],
)
def test_names_beside_or_above_the_labels_are_used(tmp_path, labels, names_file, given):
    names = "names: [pear, fig]" if names_file.endswith(".yaml") else "pear\nfig\n"
    strays = {"train.txt": "data/obj_train_data/a.png\n", "compose.yml": "- not: [a mapping"}
    s.write(tmp_path, {f"{labels}/a.txt": LINE, names_file: names} | strays)
    detections = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 0, "name": "fig"}, {"id": 1, "name": "pear"}],
        "annotations": [{"image_id": 1, "category_id": 0, "bbox": [24, 24, 16, 16], "score": 1}],
    }
    assert evaluate(yolo(tmp_path / given), detections).metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("labels", "paths", "names"),
    [
        ("fold1/labels", "val: fold1/images", {0: "pear", 1: "fig"}),
        ("day1/valid/labels", "val: [day2/valid/images, day1/valid/images]", {0: "pear", 1: "fig"}),
        ("sets/fruit/labels/val", "path: ./sets/fruit\nval: images/val", {0: "pear", 1: "fig"}),
        ("fold1/labels", "val: fold10/images", {}),
        ("fold1/labels", "val: [fold1/images", {}),
    ],
)
def test_a_dataset_file_further_up_counts_if_it_leads_to_the_labels(tmp_path, labels, paths, names):
    s.write(tmp_path, {f"{labels}/a.txt": LINE, "data.yaml": f"names: [pear, fig]\n{paths}"})
    assert yolo(tmp_path / labels).class_names() == names


def test_plain_text_uses_names_above_it_too(tmp_path):
    s.write(tmp_path, {"found/a.txt": "1 .9 1 1 9 9", "classes.txt": "pear\nfig"})
    assert xyxy(tmp_path / "found").class_names() == {0: "pear", 1: "fig"}


def test_the_nearest_names_count_and_none_beyond_the_dataset(tmp_path):
    s.write(tmp_path, {"set/labels/a.txt": LINE, "classes.txt": "far\naway"})
    assert yolo(tmp_path / "set/labels").class_names() == {}
    s.write(tmp_path, {"set/classes.txt": "a\nb", "set/labels/classes.txt": "pear\nfig"})
    assert yolo(tmp_path / "set").class_names() == {0: "pear", 1: "fig"}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"classes.txt": "pear"}, "no name for the class 1"),
        ({"coco.names": "a\nb", "voc.names": "b\na"}, "voc.names beside it has other names"),
    ],
)
def test_names_that_may_be_of_another_dataset_are_not_used(tmp_path, files, reason):
    s.write(tmp_path, {"labels/a.txt": LINE} | files)
    with pytest.warns(InputWarning, match=reason):
        assert yolo(tmp_path / "labels").class_names() == {}


def test_a_model_that_wrote_no_files_scores_zero(tmp_path):
    (tmp_path / "predict/labels").mkdir(parents=True)
    with pytest.warns(InputWarning, match="the folder is empty"):
        assert evaluate(s.coco_truth(), tmp_path / "predict").metrics["AP"] == 0


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
NOT_UTF8 = os.fsdecode(b"donn\xe9es")


@linux_only
@pytest.mark.parametrize(
    ("truth", "detections"),
    [*zip(TRUTHS, DETECTIONS, strict=False), ("coco", "task2")],
)
def test_folders_whose_names_are_not_utf8(tmp_path, truth, detections):
    datasets = [
        read(s.write(tmp_path / NOT_UTF8 / str(number), files))
        for number, (files, read) in enumerate([TRUTHS[truth], DETECTIONS[detections]])
    ]
    assert_right(evaluate(*datasets))


@linux_only
def test_files_whose_names_are_not_utf8(tmp_path):
    box = s.voc_object("a", [2, 2, 4, 4])
    files = {
        f"Annotations/{NOT_UTF8}.xml": f"<annotation>{box}</annotation>",
        "ImageSets/Main/val.txt": os.fsencode(NOT_UTF8),
        f"yolo/images/{NOT_UTF8}.png": (8, 8),
        f"yolo/labels/{NOT_UTF8}.txt": "0 .5 .5 .5 .5",
        "yolo/val.txt": os.fsencode(f"images/{NOT_UTF8}.png"),
        "yolo/data.yaml": "val: val.txt\nnames: [a]",
        f"dota/{NOT_UTF8}.txt": "2 2 6 2 6 6 2 6 a",
        f"found/{NOT_UTF8}.txt": "a .9 2 2 6 6",
    }
    s.write(tmp_path, files)
    for truth in read_voc(tmp_path, split="val"), tmp_path / "yolo", tmp_path / "dota":
        assert evaluate(truth, xyxy(tmp_path / "found")).metrics["AP"] == pytest.approx(1)
    s.write(tmp_path, {f"{NOT_UTF8}.json": {"annotations": [], "categories": [1]}})
    with pytest.raises(InputError, match=rf"{NOT_UTF8}\.json: categories\[0\]: a record must"):
        read_coco(tmp_path / f"{NOT_UTF8}.json")


PEAK = """
import re, sys, boxscore
boxscore.set_num_threads(int(sys.argv[1]))
boxscore.read_coco(sys.argv[2] + "/results.json")
boxscore.read_yolo(sys.argv[2] + "/labels")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@linux_only
@pytest.mark.limits_memory
def test_memory_does_not_grow_with_threads(tmp_path):
    record = '{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}'
    (tmp_path / "results.json").write_text(f"[{', '.join([record] * 200_000)}]")
    s.write(tmp_path, {f"labels/{stem}.txt": LINE * 50 for stem in range(400)})
    few, many = (
        int(subprocess.check_output([sys.executable, "-c", PEAK, threads, tmp_path]))
        for threads in ("2", "96")
    )
    assert many < 2 * few
