"""Boxes that CVAT exports with a rotation among their attributes."""

import json
import math

import numpy as np
import pytest

from boxscore import InputError, InputWarning, evaluate, read_coco
from formats import samples as s


def record(**fields):
    return {"image_id": "a", "category_id": "pear", "bbox": [60, 40, 80, 20], **fields}


def detection(radians):
    return record(bbox=[100, 50, 80, 20, radians], score=0.9)


def turned_corners(box, degrees):
    """Turn the corners around the center, with x towards y."""
    corners = np.array(s.quadrilateral(box), float).view(complex)
    turned = corners.mean() + (corners - corners.mean()) * np.exp(1j * math.radians(degrees))
    return turned.view(float).tolist()


def rotated_ap(truth, detections):
    return evaluate(truth, detections, iou_type="rotated").metrics["AP"]


@pytest.mark.parametrize("degrees", [0, 30, 60.5, 135, 359])
def test_every_form_of_the_data_is_turned(tmp_path, degrees):
    records = [record(segmentation=[], attributes={"occluded": False, "rotation": degrees})]
    attribute = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    pear = s.voc_object("pear", [60, 40, 80, 20], f"<attributes>{attribute}</attributes>")
    s.write(tmp_path, {"t.json": {"annotations": records}})
    s.write(tmp_path, {"a.xml": f"<annotation>{pear}</annotation>"})
    columns = {name: [value] for name, value in records[0].items()}
    corners = [record(bbox=turned_corners([60, 40, 80, 20], degrees), score=0.9)]
    for truth in records, columns, read_coco(records), tmp_path / "t.json", tmp_path / "a.xml":
        assert rotated_ap(truth, corners) == pytest.approx(1)
        assert rotated_ap(truth, [detection(math.radians(degrees))]) == pytest.approx(1)
        assert rotated_ap(truth, [detection(math.radians(degrees + 60))]) == 0


def test_records_without_a_rotation_keep_their_shape():
    diamond = turned_corners([60, 40, 80, 20], 45)
    truth = [
        record(attributes={"rotation": 90}),
        record(attributes={"occluded": False}, segmentation=[diamond]),
        record(),
    ]
    detections = [detection(angle) for angle in (math.pi / 2, math.pi / 4, 0)]
    assert rotated_ap(truth, detections) == pytest.approx(1)
    with pytest.raises(InputError, match=r"records\[3\]"):
        rotated_ap([*truth, record(segmentation=[diamond[:6]])], detections)


def test_upright_boxes_are_scored_as_in_pycocotools_with_a_warning():
    truth = [record(attributes={"rotation": 60})]
    for source in truth, read_coco(truth):
        with pytest.warns(InputWarning, match=r"records\[0\]: this box has a rotation"):
            assert evaluate(source, [record(score=0.9)]).metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    "attributes", [{"rotation": 0}, {"rotation": 180}, {"rotation": "left"}, ["red"], "x", None]
)
def test_other_attributes_change_nothing(attributes):
    truth = [record(attributes=attributes)]
    for source in truth, json.dumps(truth).encode(), read_coco(truth):
        assert evaluate(source, [record(score=0.9)]).metrics["AP"] == pytest.approx(1)
