"""CVAT, LabelMe, KITTI and Darknet give the figures of the same data in COCO JSON."""

import base64
import gzip
import io
import json
import pickle

import numpy as np
import pytest
from PIL import Image

import boxscore
from boxscore import InputError, InputWarning, evaluate, masks
from formats.samples import (
    DETECTIONS,
    NAMES,
    OBJECTS,
    SIZES,
    centered,
    coco_results,
    coco_truth,
    corners,
    fractions,
    inside,
    per_image,
    voc_files,
    write,
)

EXPECTED = evaluate(coco_truth(), coco_results()).metrics


def cvat(*images, meta=""):
    return f"<annotations><version>1.1</version><meta>{meta}</meta>{''.join(images)}</annotations>"


def cvat_image(shapes, name="a.jpg", size=(40, 30), more=""):
    return f'<image name="{name}" width="{size[0]}" height="{size[1]}" {more}>{shapes}</image>'


def cvat_box(label, box, more=""):
    sides = zip(("xtl", "ytl", "xbr", "ybr"), corners(box), strict=True)
    return f'<box label="{label}" {more} ' + " ".join(f'{k}="{v}"' for k, v in sides) + "/>"


def labelme(shapes, size=(40, 30)):
    return {
        "shapes": shapes,
        "imagePath": "..\\a.jpg",
        "imageWidth": size[0],
        "imageHeight": size[1],
    }


def shape(kind, points, label="cat", **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


def kitti_line(name, box, *score):
    return [name, 0, 0, -1.5, *corners(box), 1.5, 1.6, 3.9, 1, 1.7, 20, -1.5, *score]


def objects_in(stem):
    return [(NAMES[label], box) for own, label, box in OBJECTS if own == stem]


def cvat_files():
    images = [
        cvat_image("".join(cvat_box(*each) for each in objects_in(stem)), f"{stem}.jpg", size)
        for stem, size in SIZES.items()
    ]
    return {"annotations.xml": cvat(*images)}


def labelme_files():
    def rectangle(name, box):
        x1, y1, x2, y2 = corners(box)
        return shape("rectangle", [[x2, y1], [x1, y2]], name, group_id=1)

    files = {
        f"{stem}.json": labelme([rectangle(*each) for each in objects_in(stem)], size)
        for stem, size in SIZES.items()
        if objects_in(stem)
    }
    return {**files, "z.jpg": SIZES["z"]}


def kitti_files(records):
    return per_image(records, lambda _, k, *rest: kitti_line(NAMES[k].replace(" ", "_"), *rest))


def darknet_frames():
    def found(stem, label, box, score):
        keys = "center_x", "center_y", "width", "height"
        place = dict(zip(keys, fractions(stem, centered(box)), strict=True))
        return {
            "class_id": label,
            "name": NAMES[label],
            "relative_coordinates": place,
            "confidence": score,
        }

    return [
        {
            "frame_id": number,
            "filename": f"data\\test\\{stem}.jpg",
            "objects": [found(*each) for each in DETECTIONS if each[0] == stem],
        }
        for number, stem in enumerate(SIZES)
    ]


@pytest.mark.filterwarnings("ignore:.*have no label file")
@pytest.mark.parametrize(
    "files",
    [
        cvat_files(),
        {"task_12.xml": cvat_files()["annotations.xml"]},
        labelme_files(),
        inside("label_2", kitti_files(OBJECTS)),
    ],
)
def test_ground_truth_from_a_bare_path(files, tmp_path):
    detections = write(tmp_path / "found", voc_files(DETECTIONS))
    result = evaluate(write(tmp_path / "truth", files), detections)
    assert result.metrics == pytest.approx(EXPECTED, abs=1e-12)
    assert pickle.loads(pickle.dumps(result)).metrics == result.metrics


def test_detections_from_a_bare_path(tmp_path):
    as_darknet_writes = json.dumps(darknet_frames(), ensure_ascii=False).replace("\\\\", "\\")
    (tmp_path / "windows.json").write_text(as_darknet_writes, "utf-8")
    write(tmp_path, {"result.json": darknet_frames(), **inside("k/data", kitti_files(DETECTIONS))})
    for name in "result.json", "windows.json", "k":
        assert evaluate(coco_truth(), tmp_path / name).metrics == EXPECTED


@pytest.mark.parametrize("name", ["r.jsonl", "r.ndjson", "r.json", "r.jsonl.gz", "r.json.gz"])
def test_json_lines_and_compressed_files(name, tmp_path):
    lines = ("\ufeff" + "\r\n\r\n".join(map(json.dumps, coco_results())) + "\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(lines) if name.endswith(".gz") else lines)
    (tmp_path / "t.json.gz").write_bytes(gzip.compress(json.dumps(coco_truth()).encode()))
    assert evaluate(tmp_path / "t.json.gz", tmp_path / name).metrics == EXPECTED


def test_a_fault_in_json_lines_has_its_line(tmp_path):
    write(
        tmp_path, {"r.jsonl": '{"image_id": 1}\n\n{"image_id": 1}\n{"image_id": ?}', "e.jsonl": ""}
    )
    with pytest.raises(InputError, match="line 4"):
        boxscore.read_coco(tmp_path / "r.jsonl")
    assert len(boxscore.read_coco(tmp_path / "e.jsonl")) == 0


def test_detections_in_dont_care_regions_are_ignored(tmp_path):
    small = [110, 110, 20, 20]
    objects = [("Car", [0, 0, 50, 50]), ("Van", [60, 0, 30, 30])]
    truth = [kitti_line("DontCare", [100, 100, 90, 90]), *(kitti_line(*each) for each in objects)]
    found = [kitti_line(*each, 0.5) for each in objects]
    found += [kitti_line("Car", small, 0.9), kitti_line("Van", small, 0.9)]
    write(tmp_path, {"t/1.txt": truth, "t/2.txt": truth, "d/1.txt": found, "val.txt": "1\n"})
    result = evaluate(
        boxscore.read_kitti(tmp_path / "t", split=tmp_path / "val.txt"), tmp_path / "d"
    )
    assert result.metrics["AP"] == pytest.approx(1)
    assert len(result.per_class) == 2


def test_kitti_classes_of_several_words_and_splits_by_name(tmp_path):
    light = "traffic light", [0, 0, 50, 50]
    labels = {f"t/training/label_2/{stem}.txt": [kitti_line(*light)] for stem in (1, 2)}
    write(tmp_path, {**labels, "t/ImageSets/val.txt": "1\n", "d/1.txt": [kitti_line(*light, 0.5)]})
    result = evaluate(boxscore.read_kitti(tmp_path / "t", split="val"), tmp_path / "d")
    assert result.metrics["AP"] == pytest.approx(1)
    assert [row["name"] for row in result.per_class] == ["traffic light"]
    write(tmp_path, {"d/2.txt": [kitti_line("Car 7", light[1], 0.5)]})
    with pytest.raises(InputError, match=r"2\.txt: line 1: expected a class, 14 numbers"):
        boxscore.read_kitti(tmp_path / "d")


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("result.txt", "Enter Image Path: a.jpg: Predicted in 28 milli-seconds.", "Darknet prints"),
        ("a.xml", "<annotation><object><polygon><pt/></polygon></object></annotation>", "LabelMe"),
    ],
)
def test_other_files_of_these_tools_are_named(name, text, kind, tmp_path):
    with pytest.raises(InputError, match=f"seems to be .*{kind}"):
        evaluate(coco_truth(), write(tmp_path, {name: text}) / name)


def test_a_dont_care_among_results_is_no_detection(tmp_path):
    car, elsewhere = ("Car", [0, 0, 50, 50]), ("DontCare", [100, 100, 90, 90])
    detections = [kitti_line(*car, 0.5), kitti_line(*elsewhere, 0.9)]
    write(tmp_path, {"t/1.txt": [kitti_line(*car)], "d/1.txt": detections})
    assert evaluate(tmp_path / "t", tmp_path / "d").metrics["AP"] == pytest.approx(1)


def test_the_top_folder_of_a_kitti_export(tmp_path):
    """As from CVAT, whose ground truth has the score 1."""
    truth = [kitti_line("Car", [0, 0, 50, 50], 1.0), kitti_line("DontCare", [60, 60, 90, 90], 1.0)]
    files = {"Train/label_2/1.txt": truth, "Train/calib/1.txt": "P0: 7 0 6 0 0 7 1 0 0 0 1 0"}
    write(tmp_path / "t", {**files, "label_colors.txt": "0 0 0 background"})
    detections = [kitti_line("Car", [0, 0, 50, 50], 0.5), kitti_line("Car", [70, 70, 9, 9], 0.9)]
    write(tmp_path, {"d/1.txt": detections})
    assert evaluate(tmp_path / "t", tmp_path / "d").metrics["AP"] == pytest.approx(1)
    write(tmp_path, {"t/Test/label_2/2.txt": truth})
    with pytest.raises(InputError, match="holds both"):
        evaluate(tmp_path / "t", tmp_path / "d")


def painted():
    """Return a mask in an image of 40 x 30, and its part within the box 5, 8, 4, 3."""
    patch = np.array([[0, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 1]], bool)
    mask = np.zeros((30, 40), bool)
    mask[8:11, 5:9] = patch
    return mask, patch


TRIANGLES = [[[20, 2], [38, 2], [20, 12]], [[22, 20], [36, 20], [30, 28]]]


def assert_is_mask_and_triangles(truth):
    rles = [
        masks.encode(painted()[0]),
        *masks.from_polygons([np.reshape(TRIANGLES, (2, 6))], 30, 40),
    ]
    boxes = [[5, 8, 4, 3], [20, 2, 18, 26]]
    found = [
        {"image_id": "a", "category_id": "cat", "segmentation": rle, "bbox": box, "score": 0.9}
        for rle, box in zip(rles, boxes, strict=True)
    ]
    for iou_type in "segm", "bbox":
        result = evaluate(truth, found, iou_type=iou_type, iou_thresholds=[0.999])
        assert result.metrics["AP"] == pytest.approx(1)


def test_cvat_masks_and_grouped_polygons(tmp_path):
    shapes = '<mask label="cat" rle="1, 5, 2, 1, 2, 1" left="5" top="8" width="4" height="3"/>'
    for triangle in TRIANGLES:
        points = ";".join(f"{x},{y}" for x, y in triangle)
        shapes += f'<polygon label="cat" points="{points}" group_id="2"/>'
    shapes += cvat_box("cat", [20, 2, 18, 26], 'group_id="2"') + '<tag label="day"/>'
    assert_is_mask_and_triangles(write(tmp_path, {"annotations.xml": cvat(cvat_image(shapes))}))


def test_labelme_masks_and_grouped_polygons(tmp_path):
    Image.fromarray(painted()[1]).save(png := io.BytesIO(), "PNG")
    shapes = [shape("mask", [[5, 8], [8, 10]], mask=base64.b64encode(png.getvalue()).decode())]
    shapes += [shape(None, triangle, group_id=0) for triangle in TRIANGLES]
    shapes.append(shape("polygon", TRIANGLES[0], "__ignore__"))
    assert_is_mask_and_triangles(write(tmp_path, {"a.json": labelme(shapes)}))


def test_round_shapes_and_those_without_area(tmp_path):
    shapes = [shape("circle", [[10, 12], [13, 16]]), shape("point", [[1, 1]])]
    ellipse = '<ellipse label="cat" cx="10" cy="12" rx="2" ry="5" rotation="90"/>'
    write(tmp_path, {"a.json": labelme(shapes), "e.xml": cvat(cvat_image(ellipse))})
    with pytest.warns(InputWarning, match="1 of the kind 'point'"):
        circle = boxscore.read_labelme(tmp_path / "a.json")
    assert circle.annotations.lists("bbox").values == pytest.approx([5, 7, 10, 10])
    turned = boxscore.read_cvat(tmp_path / "e.xml").annotations.lists("bbox")
    assert turned.values == pytest.approx([5, 10, 10, 4])


def test_cvat_rotation_is_clockwise(tmp_path):
    box = cvat_box("cat", [10, 10, 20, 4], 'rotation="30"')
    write(tmp_path, {"annotations.xml": cvat(cvat_image(box))})
    found = {"image_id": "a", "category_id": "cat", "obb": [20, 12, 20, 4, np.pi / 6], "score": 1}
    assert evaluate(tmp_path, [found], iou_type="rotated").metrics["AP"] == pytest.approx(1)


def test_cvat_tracks_and_subsets(tmp_path):
    boxes = [
        cvat_box("cat", [1, 1, 5, 5], f'frame="{n}" outside="{int(n == 9)}"') for n in (7, 8, 9)
    ]
    meta = "<task><original_size><width>40</width><height>30</height></original_size></task>"
    video = cvat(f'<track id="0" label="cat">{"".join(boxes)}</track>', meta=meta)
    project = cvat(*(cvat_image(boxes[0], more=f'subset="{name}"') for name in ("Train", "Test")))
    write(tmp_path, {"video.xml": video, "project.xml": project})
    frames = boxscore.read_cvat(tmp_path / "video.xml").annotations.ids("image_id")
    assert frames.tolist() == ["frame_000007", "frame_000008"]
    assert len(boxscore.read_cvat(tmp_path / "project.xml", split="Test")) == 1
    with pytest.raises(InputError, match=r"option split .* Test, Train, all"):
        boxscore.read_cvat(tmp_path / "project.xml")


LABEL_STUDIO = [{"id": 1, "annotations": [{"result": [{"from_name": "a", "to_name": "b"}]}]}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", cvat(cvat_image('<box label="c" xtl="1"/>')), "shape 1, in the image 'a': ytl"),
        ("a.xml", cvat(cvat_image(""), cvat_image("")), "needs a name of its own"),
        (
            "a.xml",
            cvat(cvat_image('<mask label="c" rle="9" left="0" top="0" width="2" height="2"/>')),
            "rle must cover",
        ),
        ("a.xml", "<dataset/>", "formats that are read are Pascal VOC and CVAT"),
        ("a.json", labelme([shape("rectangle", [[1, 2]])]), "shape 1: points must be"),
        ("a.json", labelme([shape("mask", [[1, 2], [3, 4]], mask="?")]), "must be a PNG"),
        ("a.json", [{"frame_id": 1, "objects": [{}]}], "frame 1: relative_coordinates is missing"),
        ("a.txt", [kitti_line("Car", [1, 1, 5, 5]), ["Car", 1]], "line 2: expected a class, 14"),
        ("a.txt", [[0, 1, *kitti_line("Car", [1, 1, 5, 5])]], "KITTI's format for tracking"),
        ("a.png", (4, 4), "seems to be an image"),
        ("a.pkl", pickle.dumps([1]), "seems to be a pickle"),
        ("a.json", LABEL_STUDIO, "seems to be Label Studio's"),
        ("a.json", [{"picture": 1}], r"records\[0\]: the field image_id is missing"),
        ("a.dat", "a,1,2,3,4", "seems to be a table"),
        ("a.dump", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_unreadable_files_are_explained(name, content, message, tmp_path):
    with pytest.raises(InputError, match=rf"{name}: .*{message}"):
        evaluate(write(tmp_path, {name: content}) / name, [])
