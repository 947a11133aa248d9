import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pycocotools import mask

from boxes.generators import LENGTHS, clustered, on_grid, plain_iou
from boxscore import InputError
from boxscore.boxes import box_convert, box_iou
from boxscore.boxes.formats import BOX_FORMATS, convert_boxes

KINDS = ["iou", "giou", "diou", "ciou", "ioa"]
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def test_worked_examples():
    assert box_iou([[1, 1, 5, 4]], [[3, 2, 7, 6]]) == 4 / 24
    assert box_iou([[0, 0, 6, 4]], [[2, 0, 8, 4], [7, 5, 9, 9]]).tolist() == [[0.5, 0]]
    assert box_iou([[0, 0, 2, 2]], [[1, 0, 9, 9]], kind="ioa") == 0.5
    assert box_iou([[0, 0, 1, 1]], [[3, 0, 4, 1]], kind="giou") == -0.5


@both_dtypes
def test_every_length_equals_the_plain_formula(simd_target, dtype):
    for rows, columns in itertools.product(LENGTHS, repeat=2):
        a, b = on_grid(1, rows, dtype=dtype), on_grid(2, columns, dtype=dtype)
        assert_array_equal(box_iou(a, b), plain_iou(a, b), strict=True)


@both_dtypes
def test_a_matrix_of_many_tiles(threads, dtype):
    a, b = clustered(1, 700, dtype=dtype), clustered(1, 1100, dtype=dtype)
    assert_array_equal(box_iou(a, b), plain_iou(a, b))
    tall = np.tile(a, (200, 1))
    for narrow in (b[:1], b[:3]):
        assert_array_equal(box_iou(tall, narrow), np.tile(plain_iou(a, narrow), (200, 1)))


@pytest.mark.parametrize(("kind", "is_crowd"), [("iou", 0), ("ioa", 1)])
def test_equals_pycocotools_to_the_bit(simd_target, kind, is_crowd):
    a, b = np.split(box_convert(clustered(3, 200, per_object=40), "xyxy", "xywh"), [70])
    expected = mask.iou(a, b, [is_crowd] * len(b))
    assert_array_equal(box_iou(a, b, kind=kind, box_format="xywh"), expected)


@both_dtypes
def test_equals_torchvision(simd_target, dtype):
    torch, ops = pytest.importorskip("torch"), pytest.importorskip("torchvision.ops")
    a, b = torch.from_numpy(clustered(4, 150, per_object=30, dtype=dtype)).split([67, 83])
    for box_format in BOX_FORMATS:
        pair = [ops.box_convert(boxes, "xyxy", box_format) for boxes in (a, b)]
        assert_array_equal(box_convert(a, "xyxy", box_format), pair[0])
        assert_array_equal(
            box_convert(pair[0], box_format, "xyxy"), ops.box_convert(pair[0], box_format, "xyxy")
        )
        assert_array_equal(box_iou(*pair, box_format=box_format), ops.box_iou(*pair, box_format))
    assert_array_equal(box_iou(a, b, kind="giou"), ops.generalized_box_iou(a, b))
    assert_array_equal(box_iou(a, b, kind="diou"), ops.distance_box_iou(a, b))
    # Arctangents differ in the last bit between maths libraries.
    tolerance = 4 * np.finfo(dtype).eps
    assert_allclose(box_iou(a, b, kind="ciou"), ops.complete_box_iou(a, b), rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", KINDS)
@both_dtypes
def test_pairs_are_the_diagonal(simd_target, kind, dtype):
    for count in LENGTHS:
        a, b = on_grid(1, count, dtype=dtype), on_grid(2, count, dtype=dtype)
        expected = box_iou(a, b, kind=kind).diagonal()
        assert_array_equal(box_iou(a, b, kind=kind, paired=True), expected, strict=True)


def test_many_pairs(threads):
    a, b = on_grid(1, 301), on_grid(2, 301)
    many = box_iou(np.tile(a, (500, 1)), np.tile(b, (500, 1)), paired=True)
    assert_array_equal(many, np.tile(plain_iou(a, b).diagonal(), 500))


@pytest.mark.parametrize("kind", KINDS)
def test_formats_agree(kind):
    boxes = on_grid(5, 40)
    for box_format in BOX_FORMATS:
        other = box_convert(boxes, "xyxy", box_format)
        assert_array_equal(
            box_iou(other, other, kind=kind, box_format=box_format),
            box_iou(boxes, boxes, kind=kind),
        )


@pytest.mark.filterwarnings("ignore:. has a negative width")
@pytest.mark.parametrize("kind", KINDS)
def test_empty_inverted_and_vast_boxes_give_numbers(kind):
    boxes = np.float32([[1, 1, 1, 1], [1, 1, 1, 5], [4, 4, 0, 0], [-1e18, -1e18, 1e18, 1e18]])
    overlaps = box_iou(boxes, boxes, kind=kind)
    assert np.isfinite(overlaps).all()
    assert overlaps.diagonal().tolist() == [0, 0, 0, 1]


def test_out_is_filled_and_nothing_beyond_it(simd_target):
    a, b = on_grid(1, 3), on_grid(2, 5)
    memory = np.full(40, -1.0)
    out = memory[1:16].reshape(3, 5)
    assert box_iou(a, b, out=out) is out
    assert memory.tolist() == [-1, *plain_iou(a, b).flat, *[-1] * 24]


def test_conversion_between_all_formats():
    same = {"xyxy": [10, 20, 40, 60], "xywh": [10, 20, 30, 40], "cxcywh": [25, 40, 30, 40]}
    for source, target in itertools.product(same, repeat=2):
        assert box_convert(same[source], source, target).tolist() == same[target]
        assert box_convert([[same[source]]] * 9, source, target).tolist() == [[same[target]]] * 9
    assert box_convert([], "xyxy", "xywh").shape == (0, 4)


@both_dtypes
def test_conversion_at_every_length(simd_target, threads, dtype):
    for count in [*LENGTHS, 530_003]:
        boxes = np.random.default_rng(count).random((count, 4), dtype)
        low, high = boxes[:, :2], boxes[:, 2:]
        expected = np.hstack([(low + high) / 2, high - low])
        assert_array_equal(box_convert(boxes, "xyxy", "cxcywh"), expected, strict=True)
    boxes[-1, 2] = np.inf
    with pytest.raises(InputError, match=r"got inf at boxes\[530002, 2\]"):
        box_convert(boxes, "xyxy", "cxcywh")


@both_dtypes
def test_conversion_finds_a_bad_number_in_any_lane(simd_target, dtype):
    for (row, column), bad in zip(np.ndindex(13, 4), itertools.cycle([np.nan, -2e18, np.inf])):
        boxes = np.ones((13, 4), dtype)
        boxes[row, column] = bad
        with pytest.raises(InputError, match=rf"at boxes\[{row}, {column}\]"):
            box_convert(boxes, "xyxy", "xywh")


def test_conversion_copies_and_keeps_shared_numbers():
    boxes = np.random.default_rng(0).random((50, 4))
    assert_array_equal(box_convert(boxes, "cxcywh", "xywh")[:, 2:], boxes[:, 2:])
    copy = box_convert(boxes, "cxcywh", "cxcywh")
    assert_array_equal(copy, boxes)
    assert not np.shares_memory(copy, boxes)


def test_unchecked_conversion_passes_nan_on():
    assert_array_equal(convert_boxes([[np.nan, 1, 2, 3]], "xywh", "xyxy"), [[np.nan, 1, np.nan, 4]])
