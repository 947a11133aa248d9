"""YOLO's folders, image sizes and kinds of lines."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

from boxscore import InputError, evaluate, read_yolo
from detection.reference import assert_same, assert_same_result, pycocotools
from formats import samples as s

LINE = "0 0.5 0.5 0.5 0.5\n"


def file_names(dataset):
    return dataset.images.ids("file_name").values


@pytest.mark.parametrize(
    "description",
    [
        "val: valid/images",
        "val: ../valid/images",
        "validation: valid\\images",
        "path: /content/on/another/machine\nval: valid/images",
        "path: valid\nval: [images, images]",
        "path:\nval: list.txt",
    ],
)
def test_ways_to_describe_a_split(tmp_path, description):
    files = {
        "data.yaml": f"{description}\nnc: 2\nnames: {{0: on, 1: 007}}",
        "list.txt": "./valid/images/a.png\n\nvalid/images/sub/b.JPG\n",
        "valid/images/a.png": (8, 4),
        "valid/images/sub/b.JPG": (8, 4),
        "valid/labels/sub/b.TXT": LINE,
        "valid/labels/no image.txt": LINE,
    }
    dataset = read_yolo(s.write(tmp_path / "set", files))
    assert sorted(file_names(dataset)) == ["a.png", "sub/b.JPG"]
    assert dataset.annotations.ids("image_id").values == ["sub/b"]
    assert dataset.class_names() == {0: "on", 1: "007"}


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {"split": "test"}, "no path for the split 'test'. .* are: val"),
        ({"data.yaml": "val: gone\nnc: 1"}, {}, "cannot find 'gone'"),
        ({"data.yaml": "val: images\nnc: 3\nnames: [a]"}, {}, "nc is 3, but there are 1 names"),
        ({"data.yaml": "val: [images\nnc: 1"}, {}, "is not valid YAML: .* at line 1"),
        ({"data.yaml": "val: l.txt\nnc: 1", "l.txt": "gone.jpg"}, {}, "line 1: there is no image"),
        ({"data.yaml": "val: x\nnc: 1", "x/a.png": (1, 1)}, {}, "no image with a label file"),
        ({"images/val/z.png": (1, 1)}, {}, "have one stem"),
        ({"images/val/z.jpg": b"not a photo"}, {}, "z.jpg: cannot read the image"),
        ({"other.yml": "val: images\nnc: 1"}, {}, "holds both data.yaml and other.yml"),
        ({"data.yaml": "a: b", "labels/train/a.txt": LINE}, {}, "holds the splits train, val"),
        ({}, {"image_size": (0, 5)}, "image_size must be"),
        ({}, {"kpt_shape": (10**9, 3)}, "kpt_shape must be"),
    ],
)
def test_faulty_folders(tmp_path, files, options, message):
    with pytest.raises(InputError, match=message):
        read_yolo(s.write(tmp_path, s.yolo_dataset() | files), **options)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_sizes_are_turned_by_exif(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (8, 4)).save(tmp_path / f"a.{suffix}", exif=exif)
    images = read_yolo(s.write(tmp_path, {"a.txt": LINE})).images
    with Image.open(tmp_path / f"a.{suffix}") as image:
        expected = ImageOps.exif_transpose(image).size
    assert (*images.numbers("width"), *images.numbers("height")) == expected
    assert expected == ((8, 4) if orientation < 5 else (4, 8))


def test_labels_with_the_name_of_a_stray_file_are_read(tmp_path):
    files = {"license.txt": LINE, "labels.txt": LINE, "README.txt": "20 images, 640 x 640"}
    dataset = read_yolo(s.write(tmp_path, files))
    assert (dataset.images.ids("id").values, dataset.categories) == (["labels", "license"], None)


def triangle(box):
    return s.quadrilateral(box)[:6]


def test_boxes_and_polygons_in_one_file_are_scored_as_masks(tmp_path):
    def line(box):
        return triangle(box) if box[0] % 2 else s.centered(box)

    truth, results = s.coco_truth(), s.coco_results()
    for record in *truth["annotations"], *results:
        box = record.pop("bbox")
        record["segmentation"] = [triangle(box) if box[0] % 2 else s.quadrilateral(box)]
        record.pop("area", None)
    s.write(tmp_path / "t", s.yolo_dataset(s.yolo_files(shape=line)))
    detections = read_yolo(s.write(tmp_path / "d", s.yolo_files(s.DETECTIONS, line)))
    assert_same_result(
        evaluate(tmp_path / "t", detections, iou_type="segm"),
        evaluate(truth, results, iou_type="segm"),
    )
    assert_same(evaluate(tmp_path / "t", detections), pycocotools(s.coco_truth(), s.coco_results()))


def test_oriented_boxes_are_scored_in_pixels_as_they_are(tmp_path):
    """A diamond inside its upright box covers half of it."""
    diamond = {"image_id": "a", "category_id": 0, "score": 1, "poly": [0, 8, 32, 0, 64, 8, 32, 16]}
    files = {
        "labels/a.txt": "0 0 0 1 0 1 1 0 1",
        "images/a.png": (64, 16),
        "found/a.txt": "0 0 0.5 0.5 0 1 0.5 0.5 1 0.9",
        "predictions.json": [diamond],
    }
    s.write(tmp_path, files)
    for detections in "found", "predictions.json":
        result = evaluate(
            tmp_path / "labels",
            tmp_path / detections,
            iou_type="rotated",
            iou_thresholds=[0.49, 0.51],
        )
        assert result.recall[:, 0, 0, -1].tolist() == [1, 0]


@pytest.mark.parametrize("points", ["0.25 0.5 2 0 0 0", "0.25 0.5 -1 -1"])
def test_poses(tmp_path, points):
    files = {
        "data.yaml": f"val: images\nnames: [a]\nkpt_shape: [2, {len(points.split()) // 2}]",
        "labels/a.txt": f"{LINE.strip()} {points}",
        "images/a.png": (64, 16),
    }
    similarity = math.exp(-(2**2) / (2 * 0.1) ** 2 / (32 * 8) / 2)
    detections = [{"image_id": "a", "category_id": 0, "score": 1, "keypoints": [18, 8, 1, 9, 9, 1]}]
    result = evaluate(
        s.write(tmp_path, files),
        detections,
        iou_type="keypoints",
        sigmas=[0.1, 0.1],
        iou_thresholds=[similarity - 1e-9, similarity + 1e-9],
    )
    assert result.recall[:, 0, 0, -1].tolist() == [1, 0]


@pytest.mark.parametrize("score", ["", " .9"])
@pytest.mark.parametrize("flag", ["", " 1"])
def test_poses_are_not_taken_for_polygons(tmp_path, flag, score):
    points = "".join(f" {point}{flag}" for point in (".65 .65", ".75 .65", ".75 .75", "0 0"))
    with pytest.raises(InputError, match=r"look like poses.* kpt_shape"):
        read_yolo(s.write(tmp_path, {"a.txt": f"0 .7 .7 .2 .2{points}{score}"}))


def test_polygons_of_one_length_are_not_taken_for_poses(tmp_path):
    rng = np.random.default_rng(0)
    for corners in 6, 7, 8, 50:
        angles = np.sort(rng.uniform(0, 2 * np.pi, (100, corners)))
        radii = rng.uniform(0, 0.5, (100, 1, 2))
        points = rng.uniform(radii, 1 - radii) + radii * np.dstack([np.cos(angles), np.sin(angles)])
        np.savetxt(tmp_path / "a.txt", np.c_[np.zeros(100), points.reshape(100, -1)])
        assert len(read_yolo(tmp_path)) == 100


def test_predictions_against_poses_need_their_shape(tmp_path):
    pose = f"{LINE.strip()} .4 .4 1 .6 .6 1"
    files = {
        "data.yaml": "val: images\nnames: [a]\nkpt_shape: [2, 3]",
        "labels/a.txt": pose,
        "images/a.png": (64, 16),
        "found/a.txt": f"{pose} .9",
    }
    s.write(tmp_path, files)
    with pytest.raises(InputError, match=r"seem to be poses .* kpt_shape"):
        evaluate(tmp_path, tmp_path / "found")
    detections = read_yolo(tmp_path / "found", kpt_shape=(2, 3))
    assert evaluate(tmp_path, detections).metrics["AP"] == pytest.approx(1)


def test_the_dataset_file_gives_its_sigmas_and_keypoints_to_its_labels(tmp_path):
    files = {
        "data.yaml": "val: images/val\nnames: [a]\nkpt_shape: [2, 3]\nkpt_oks_sigmas: [.02, .05]",
        "labels/val/a.txt": f"{LINE.strip()} .4 .4 1 .6 .6 1",
        "images/val/a.png": (64, 16),
    }
    for path in s.write(tmp_path, files), tmp_path / "labels/val":
        dataset = read_yolo(path)
        assert dataset.sigmas == (0.02, 0.05)
        assert dataset.annotations.lists("keypoints").values.tolist() == [0.4, 0.4, 1, 0.6, 0.6, 1]


def test_keys_without_a_value_and_other_yaml_files_are_passed_over(tmp_path):
    files = s.yolo_dataset() | {"hosts.yml": "- a list", "empty.yaml": ""}
    files["data.yaml"] += "path: ~\nkpt_shape: null\nkpt_oks_sigmas:\n"
    assert len(read_yolo(s.write(tmp_path, files))) == len(s.OBJECTS)
