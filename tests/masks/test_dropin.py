import numpy as np
import pytest
from numpy.testing import assert_array_equal

from boxscore import InputError, InputWarning
from boxscore.cocoapi import mask
from masks.shapes import reference, reference_rles, varied_masks

STACK = np.asfortranarray(varied_masks(13, 17).transpose(1, 2, 0), np.uint8)
RLES = reference_rles(varied_masks(13, 17))
AS_TEXT = {"size": (13, 17), "counts": RLES[3]["counts"].decode()}
PLAIN = {"size": [2, 3], "counts": [2, 3, 1]}
BOXES = [[1.5, 2.25, 6.0, 4.5], [4.0, 3.0, 8.7, 7.1], [-8.0, 9.0, 15.0, 60.0]]
PARTS = [[1, 1, 9, 2, 5, 12], [3.5, 0, 16, 4, 16, 12, 2, 9.5], [1, 1, 5, 5], [2, 2]]

CALLS = {
    "encode stack": ("encode", STACK),
    "encode one": ("encode", STACK[:, :, 3]),
    "encode bool": ("encode", STACK.astype(bool)),
    "encode none": ("encode", STACK[:, :, :0]),
    "decode list": ("decode", RLES),
    "decode list of one": ("decode", [AS_TEXT]),
    "decode one": ("decode", AS_TEXT),
    "area list": ("area", RLES),
    "area one": ("area", AS_TEXT),
    "area none": ("area", []),
    "toBbox list": ("toBbox", RLES),
    "toBbox one": ("toBbox", AS_TEXT),
    "toBbox none": ("toBbox", []),
    "unite": ("merge", RLES[-3:]),
    "intersect": ("merge", RLES[-2:], True),
    "merge one": ("merge", [AS_TEXT]),
    "merge none": ("merge", []),
    "mask iou": ("iou", RLES, RLES[-3:], [0, 1, 0]),
    "box iou": ("iou", BOXES, BOXES[:2], [0, 1]),
    "box array iou": ("iou", np.float32(BOXES), np.int32(BOXES), np.zeros(3, bool)),
    "no detections": ("iou", [], BOXES, [0, 0, 0]),
    "no objects": ("iou", RLES, [], []),
    "parts": ("frPyObjects", PARTS, 13, 17),
    "part arrays": ("frPyObjects", [np.array(part) for part in PARTS], np.int64(13), 17),
    "box array": ("frPyObjects", np.array(BOXES), 13, 17),
    "no boxes": ("frPyObjects", np.zeros((0, 4)), 13, 17),
    "plain counts": ("frPyObjects", PLAIN, 13, 17),
    "list of plain counts": ("frPyObjects", [PLAIN, PLAIN], 2, 3),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_values_types_and_layout_equal_pycocotools(call):
    name, *arguments = call
    actual, expected = getattr(mask, name)(*arguments), getattr(reference, name)(*arguments)
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray):
        assert_array_equal(actual, expected, strict=True)
        assert (actual.flags.f_contiguous, actual.flags.writeable) == (
            expected.flags.f_contiguous,
            True,
        )
    else:
        assert actual == expected


def test_every_public_name_is_there():
    assert set(mask.__all__) == {name for name in vars(reference) if not name.startswith("_")}


@pytest.mark.parametrize("objects", [1, 7, 8, 9, 500])
def test_box_iou_is_bit_for_bit(objects, simd_target, threads):
    rng = np.random.default_rng(0)
    boxes = np.round(rng.uniform(-5, 50, (600 + objects, 4)), 1)
    arguments = boxes[: 600 + objects // 2], boxes[600:], rng.random(objects) < 0.3
    assert mask.iou(*arguments).tobytes() == reference.iou(*arguments).tobytes()


def test_input_that_pycocotools_cannot_take():
    assert mask.encode(np.ascontiguousarray(STACK)) == RLES
    assert mask.encode(np.ascontiguousarray(STACK[:, :, 3])) == RLES[3]
    assert mask.area(mask.frPyObjects([[1, 1, 5, 5], PARTS[0]], 13, 17))[0] == 0
    assert mask.area([PLAIN] * 300).tolist() == [3] * 300
    assert mask.frPyObjects(PARTS[0], 13, 17) == reference.frPyObjects(PARTS, 13, 17)[0]
    assert mask.frPyObjects(BOXES[0], 13, 17) == reference.frPyObjects(np.array(BOXES), 13, 17)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("encode", np.ones(4, bool)), "bimask must have shape"),
        (("decode", {"size": [2, 3], "counts": b"23"}), "must add up"),
        (("merge", [PLAIN, AS_TEXT]), "one size"),
        (("iou", [PLAIN], RLES[:1], [0]), "one size"),
        (("iou", RLES, BOXES, [0, 0, 0]), "both be"),
        (("iou", BOXES, BOXES, [0]), "one for each of the 3 objects, got 1"),
        (("iou", BOXES, [[0, 0, np.nan, 1]], [0]), "finite"),
        (("frPyObjects", [], 5, 5), "segmentation must be"),
        (("frPyObjects", [[1, 1], [3, 1], [3, 3]], 5, 5), "a polygon part must be"),
        (("frPyObjects", np.ones((1, 6)), 5, 5), r"shape \(N, 4\)"),
        (("frPyObjects", PARTS, -5, 5), "mask size"),
    ],
)
def test_bad_input_raises(call, message):
    with pytest.raises(InputError, match=message):
        getattr(mask, call[0])(*call[1:])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_detection_that_is_not_finite_overlaps_nothing(value):
    detections = np.array(BOXES, float)
    detections[1, 2] = value
    expected = reference.iou(np.array(BOXES, float), np.array(BOXES, float), [0, 1, 0])
    expected[1] = 0
    with pytest.warns(InputWarning, match=r"1 of the boxes in dt .* dt\[1\]"):
        assert_array_equal(mask.iou(detections, BOXES, [0, 1, 0]), expected)
    assert_array_equal(detections[1, 2], value)
