"""Datasets that have moved, and files that depart a little from their format."""

import pytest

from boxscore import (
    InputError,
    InputWarning,
    evaluate,
    read_labelme,
    read_text,
    read_voc,
    read_yolo,
)
from formats.samples import coco_results, coco_truth, inside, voc_object, write

LABEL = "0 0.25 0.5 0.2 0.4"
POLYGON = "0 0.1 0.1 0.4 0.1 0.4 0.5 0.25 0.7 0.1 0.5"
PHOTO = (200, 100)
DATA = {"images/val/a.png": PHOTO, "labels/val/a.txt": LABEL}


def stems(dataset):
    return dataset.annotations.ids("image_id").tolist()


def ap(truth, detections, **options):
    return round(evaluate(truth, detections, **options).metrics["AP"], 6)


@pytest.mark.parametrize(
    ("description", "files"),
    [
        ("path: /content/fruit/data\nval: images/val", inside("data", DATA)),
        ("path: C:\\Users\\me\\fruit\nval: images\\val", inside("fruit", DATA)),
        ("path: ../datasets/fruit\nval: images/val", inside("datasets/fruit", DATA)),
        ("path: /home/me/datasets/fruit\nval: images/val", inside("datasets/fruit", DATA)),
        ("val: /content/fruit/images/val", DATA),
        ("path: null\ntest:\nval: [images/val/a.png, null]\nkpt_shape: ~", DATA),
        ("val: null\nvalid: images/val", DATA),
        ("val: val.txt", {**DATA, "val.txt": "# all\n/content/fruit/images/val/a.png"}),
        ("val: val.txt", {"labels/val/a.txt": LABEL, "val.txt": "data/images/val/a.png"}),
    ],
)
def test_the_split_is_found(description, files, tmp_path):
    write(tmp_path, {"data.yaml": f"{description}\nnames: [pear]", **files})
    assert stems(read_yolo(tmp_path)) == ["a"]


def test_another_split_is_never_taken_for_the_one_that_is_gone(tmp_path):
    files = {"data.yaml": "val: /x/valid/images\nnames: [a]", **DATA}
    write(tmp_path, {**files, "else/valid/images/b.png": PHOTO, "else/valid/labels/b.txt": LABEL})
    with pytest.raises(InputError, match=r"cannot find .* option root"):
        read_yolo(tmp_path)
    assert stems(read_yolo(tmp_path, root=tmp_path / "else")) == ["b"]


@pytest.mark.parametrize("link", ["images/val", "images"])
def test_labels_lie_beside_the_target_of_a_link(link, tmp_path):
    write(tmp_path, {"set/data.yaml": "val: images/val\nnames: [a]", **inside("disk", DATA)})
    (tmp_path / "set" / link).parent.mkdir(exist_ok=True)
    (tmp_path / "set" / link).symlink_to(tmp_path / "disk" / link)
    (tmp_path / "truth").symlink_to(tmp_path / "disk/labels/val")
    for path in "set", "truth":
        assert read_yolo(tmp_path / path).images.numbers("width").tolist() == [200]


def test_darknet_datasets_and_lists_of_images(tmp_path):
    files = {
        "obj.data": "classes=1\ntrain=data/train.txt\nvalid = data/test.txt\nnames = data/x.names",
        "x.names": "pear",
        "train.txt": "data/obj/a.png",
        "test.txt": "data/obj/b.png",
        **inside("obj", {"a.png": PHOTO, "b.png": PHOTO, "a.txt": LABEL, "b.txt": LABEL}),
    }
    write(tmp_path, files)
    for path in tmp_path, tmp_path / "obj.data", tmp_path / "test.txt":
        assert stems(read_yolo(path)) == ["b"]
        assert read_yolo(path).class_names() == {0: "pear"}
    assert stems(read_yolo(tmp_path, split="train")) == ["a"]


def test_validation_flattens_the_names_of_subfolders(tmp_path):
    for camera, line in ("x", LABEL), ("y/z", "0 0.7 0.5 0.2 0.4"):
        files = {f"images/{camera}/1.png": PHOTO, f"labels/{camera}/1.txt": line}
        write(tmp_path, {**files, f"found/{camera.replace('/', '_')}_1.txt": f"{line} 0.9"})
    assert ap(tmp_path / "labels", read_yolo(tmp_path / "found")) == 1


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (f"{LABEL} 0.9 1\n{LABEL} 0.8 12\n{LABEL} 0.7", {}),
        (f"{LABEL} 0.9 1\n{LABEL} 0.8 1\n{LABEL} 0.7 1", {"track_ids": True}),
        (f"{POLYGON} 0.9 3\n0 0.8 4\n{POLYGON} 0.7 5", {}),
        (f"0 0.9\n{POLYGON} 0.8\n0 0.1 0.2 0.7", {}),
        (
            "".join(f"{LABEL} .2 .5 .9 .3 .4 .8 {s} 2\n" for s in (0.9, 0.8, 0.7)),
            {"kpt_shape": (2, 3)},
        ),
        ("".join(f"{LABEL} .2 .5 .3 .4 {s}\n" for s in (0.9, 0.8, 0.7)), {"kpt_shape": (2, 3)}),
        (f"# made by v8\n{LABEL} 0.9\n#{LABEL} 0.1\n{LABEL} 0.8\n{LABEL} 0.7", {}),
    ],
)
def test_the_scores_of_predictions_are_found(lines, options, tmp_path):
    detections = read_yolo(write(tmp_path, {"a.txt": lines}), **options)
    assert detections.annotations.numbers("score").tolist() == [0.9, 0.8, 0.7]


def test_an_empty_mask_is_a_false_positive(tmp_path):
    write(tmp_path, {**DATA, "labels/val/a.txt": POLYGON, "found/a.txt": f"0 0.9\n{POLYGON} 0.5"})
    assert ap(tmp_path / "labels", tmp_path / "found", iou_type="segm") == 0.5


def test_a_triangle_may_end_at_the_edge(tmp_path):
    truth = read_yolo(write(tmp_path, {"a.txt": "0 0 0 0.5 0 0.5 1"}))
    assert "score" not in truth.annotations


def test_text_with_comments_and_difficult_objects(tmp_path):
    lines = "# class x1 y1 x2 y2\n# 1 1 5 5\ntraffic light 1 1 5 5 difficult\ndifficult 1 1 5 5\n#"
    annotations = read_text(write(tmp_path, {"a.txt": lines}), box_format="xyxy").annotations
    assert annotations.ids("category_id").tolist() == ["#", "traffic light", "difficult"]
    assert annotations.flags("difficult").tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"ImageSets/Main/val.txt": "a\nempty"}, {"split": "val"}),
        ({"ImageSets/Main/cat_val.txt": "a  1\nempty -1"}, {"split": "cat_val"}),
        ({"ImageSets/Main/val.txt": "/x/a.jpg\n/x/empty.jpg"}, {"split": "val"}),
        ({"photos/empty.jpg": PHOTO}, {"image_folder": "photos"}),
    ],
)
def test_voc_backgrounds_without_xml(files, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = {"Annotations/a.xml": f"<annotation>{voc_object('cat', [1, 1, 8, 8])}</annotation>"}
    write(tmp_path, {**truth, "found/cat.txt": "empty 0.9 1 1 9 9\na 0.8 1 1 9 9"})
    with pytest.raises(InputError, match=r"'empty' has the stem of none .* image_folder"):
        evaluate("Annotations", read_voc("found"))
    write(tmp_path, files)
    assert ap(read_voc("Annotations", **options), read_voc("found")) == 0.5


XML = f"<annotation>{voc_object('cat', [1, 1, 8, 8])}</annotation>"


@pytest.mark.parametrize(
    ("reader", "files"),
    [
        (
            read_voc,
            {"Annotations/a.xml": XML, **inside("JPEGImages", {"a.jpg": PHOTO, "b.jpg": PHOTO})},
        ),
        (read_voc, {"a.xml": XML, "a.jpg": PHOTO, "b.jpg": PHOTO}),
        (read_labelme, {"a.json": {"shapes": []}, "a.jpg": PHOTO, "b.jpg": PHOTO}),
    ],
)
def test_backgrounds_that_nobody_listed_are_warned_of(reader, files, tmp_path):
    with pytest.warns(InputWarning, match="1 of 2 images, such as 'b', have no label file"):
        assert reader(write(tmp_path, files)).images.ids("id").values == ["a", "b"]


def test_copies_of_labeled_images_are_not_backgrounds(tmp_path):
    write(tmp_path, {"xml/a.xml": XML, "photos/a.jpg": PHOTO, "drawn/a.png": PHOTO})
    assert read_voc(tmp_path).images.ids("id").values == ["xml/a"]


@pytest.mark.parametrize("field", ["image_id", "category_id"])
def test_a_file_may_write_an_id_both_ways(field):
    def as_text(records, step):
        return [r if k % step else {**r, field: str(r[field])} for k, r in enumerate(records)]

    truth, results = coco_truth(), coco_results()
    expected = evaluate(truth, results).metrics
    assert evaluate(truth, as_text(results, 2)).metrics == expected
    for step in 1, 2:
        mixed = {**truth, "annotations": as_text(truth["annotations"], step)}
        for detections in results, as_text(results, 1):
            assert evaluate(mixed, detections).metrics == expected
    with pytest.raises(InputError, match="text and numbers are different ids"):
        evaluate(truth, as_text(results, 1))
