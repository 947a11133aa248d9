import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import boxscore
from boxscore import InputError, masks
from masks.shapes import SIZES, as_text, reference, reference_rles, varied_masks, with_empty_runs

each_size = pytest.mark.parametrize("size", SIZES, ids=str)


@each_size
@pytest.mark.parametrize("order", "CF")
def test_codec_equals_pycocotools(size, order, simd_target):
    stack = varied_masks(*size)
    expected = reference_rles(stack)
    pixels = masks.decode(expected, order=order)
    assert_array_equal(pixels, stack, strict=True)
    assert pixels[0].flags[order]
    assert masks.encode(pixels) == as_text(expected)


@each_size
def test_measures_equal_pycocotools(size, simd_target):
    rles = reference_rles(varied_masks(*size))
    assert_array_equal(masks.area(rles), reference.area(rles))
    assert_array_equal(masks.bbox(rles), reference.toBbox(rles), strict=True)


@each_size
def test_iou_equals_pycocotools(size, simd_target):
    a, b = varied_masks(*size), varied_masks(*size, seed=1)[::-1][:-1]
    is_crowd = np.arange(len(b)) % 3 == 0
    expected = reference.iou(reference_rles(a), reference_rles(b), is_crowd)
    assert_array_equal(masks.mask_iou(a, b, is_crowd=is_crowd), expected, strict=True)
    assert_array_equal(masks.mask_iou(reference_rles(a), b, is_crowd=is_crowd), expected)


@each_size
@pytest.mark.parametrize("intersect", [False, True])
def test_merge_equals_pycocotools(size, intersect):
    rles = reference_rles(varied_masks(*size))
    rng = np.random.default_rng(0)
    for count in [1, 2, 3, 5] * 10:
        chosen = [rles[index] for index in rng.integers(len(rles), size=count)]
        assert [masks.merge(chosen, intersect=intersect)] == as_text(
            [reference.merge(chosen, intersect)]
        )


@each_size
def test_empty_runs_change_nothing(size, simd_target):
    stack, rng = varied_masks(*size), np.random.default_rng(0)
    plain = [with_empty_runs(mask, rng) for mask in stack]
    compressed = masks.encode(plain)
    assert compressed == as_text(reference.frPyObjects(plain, *size))
    for rles in (plain, compressed):
        assert_array_equal(masks.decode(rles), stack)
        assert_array_equal(masks.bbox(rles), masks.bbox(stack))
        assert_array_equal(masks.mask_iou(rles, rles), masks.mask_iou(stack, stack))
        assert masks.merge(rles[-3:]) == masks.encode(stack[-3:].any(0))
        assert masks.boundary(rles) == masks.boundary(stack)


@given(
    counts=st.lists(st.integers(0, 22).flatmap(lambda bits: st.integers(0, 2**bits)), max_size=80),
    height=st.integers(1, 5000),
)
def test_runs_of_every_length(counts, height, simd_target):
    counts = [1, 1, *counts, -(2 + sum(counts)) % height]
    plain = {"size": [height, sum(counts) // height], "counts": counts}
    rle = reference.frPyObjects(plain, *plain["size"])
    assert [masks.encode(rle)] == [masks.encode(plain)] == as_text([rle])
    assert masks.area(rle) == sum(counts[1::2])
    assert_array_equal(masks.bbox(rle), reference.toBbox(rle))


def test_runs_of_billions_of_pixels(simd_target):
    side = 65535
    left = {"size": [side, side], "counts": [5, 2**31, 7, 1, side**2 - 2**31 - 13]}
    full = {"size": [side, side], "counts": [0, side**2]}
    rles = masks.encode([left, full])
    assert masks.area(rles).tolist() == [2**31 + 1, side**2]
    assert masks.bbox(rles).tolist() == [[0, 0, 32769, side], [0, 0, side, side]]
    share = (2**31 + 1) / side**2
    assert masks.mask_iou(rles, rles).tolist() == [[1, share], [share, 1]]
    assert masks.merge(rles, intersect=True) == rles[0]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "float32"])
def test_any_nonzero_value_is_foreground(dtype, order, simd_target):
    stack = varied_masks(40, 50)
    values = np.random.default_rng(0).choice([1, 2, 128, 255], stack.shape)
    pixels = (stack * values).astype(dtype)
    assert [masks.encode(np.asarray(mask, order=order)) for mask in pixels] == masks.encode(stack)


def test_any_layout_is_read():
    stack = varied_masks(40, 50)
    for view in (stack[::2], stack[:, ::-1], stack[:, 3:, ::3], np.asfortranarray(stack)):
        assert masks.encode(view) == as_text(reference_rles(view))


def test_tensors_are_read():
    torch = pytest.importorskip("torch")
    stack = varied_masks(9, 7)
    assert masks.encode(torch.tensor(stack)) == masks.encode(stack)


def test_threads_change_nothing(threads):
    stack = np.tile(varied_masks(200, 300)[[2, 4, *range(10, 18)]], (16, 1, 1))
    rles = reference_rles(stack)
    assert masks.encode(stack) == as_text(rles)
    assert_array_equal(masks.decode(rles), stack)
    expected = reference.iou(rles[:10], rles[:10], [0] * 10)
    with ThreadPoolExecutor(3) as pool:
        for overlaps in pool.map(lambda _: boxscore.mask_iou(rles, rles[:10]), range(3)):
            assert_array_equal(overlaps, np.tile(expected, (16, 1)))


@pytest.mark.parametrize("count", [2, 40])
def test_a_merge_shared_among_threads(threads, count):
    stack = np.random.default_rng(count).random((count, 400, 600)) < 1 / count  # 240,000+ runs
    assert masks.merge(stack) == masks.encode(stack.any(0))
    assert masks.merge(~stack, intersect=True) == masks.encode(~stack.any(0))


def test_one_mask_gives_one_result():
    mask = varied_masks(5, 6)[3]
    rle = json.loads(json.dumps(masks.encode(mask)))
    assert_array_equal(masks.decode(rle), mask, strict=True)
    assert masks.area(rle) == mask.sum()
    assert masks.bbox(rle).shape == (4,)
    assert masks.mask_iou(rle, mask).tolist() == [[1]]


def test_no_masks():
    assert masks.encode(np.zeros((0, 4, 5), bool)) == []
    assert masks.decode([]).shape == (0, 0, 0)
    assert masks.bbox([]).shape == (0, 4)
    assert masks.mask_iou([], np.ones((3, 4, 5))).shape == (0, 3)
    with pytest.raises(InputError, match="at least one mask"):
        masks.merge([])


@pytest.mark.parametrize("size", [(0, 0), (0, 3), (3, 0)])
def test_images_without_pixels(size):
    rle = masks.encode(np.zeros(size, bool))
    assert rle == masks.merge([rle, rle]) == masks.boundary(rle) == {"size": [*size], "counts": "0"}
    assert masks.decode(rle).shape == size


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": "23"}, "add up to the 6 pixels of size 2 x 3, got 5"),
        ({"counts": [2, 3, 2]}, "add up to the 6 pixels of size 2 x 3, got 7"),
        ({"counts": ""}, "got 0"),
        ({"counts": "O7"}, "got 4294967302"),  # -1 and 7
        ({"counts": [2**32 - 1, 7]}, "got 4294967302"),
        ({"counts": "b'231'"}, "repr of Python bytes"),
        ({"counts": "23 1"}, "byte 32 at position 2"),
        ({"counts": b"231\0"}, "byte 0 at position 3"),
        ({"counts": "23é"}, "ASCII"),
        ({"counts": "231P"}, "cut short"),
        ({"counts": "VPPPPPP0"}, "longer than 7"),
        ({"counts": [7, -1]}, "whole numbers .* got -1"),
        ({"counts": [2.5, 3.5]}, "whole numbers .* got 2.5"),
        ({"counts": [10**30]}, "whole numbers"),
        ({"counts": None}, "list of numbers only, got NoneType"),
        ({"size": [2, 3, 1]}, "height, width"),
        ({"size": [-2, -3]}, "mask size must hold whole numbers"),
        ({"size": [65536, 65536], "counts": ""}, r"below 2\^32 pixels, got 65536 x 65536"),
    ],
)
def test_corrupt_rles_raise(change, message, simd_target):
    good = {"size": [2, 3], "counts": "231"}
    rles = [good, good | change]
    before = copy.deepcopy(rles)
    with pytest.raises(InputError, match=rf"b\[1\]: .*{message}"):
        masks.mask_iou(good, rles)
    assert rles == before


def test_other_bad_input_is_an_error():
    wide, tall = masks.encode(np.ones((2, 3))), masks.encode(np.ones((3, 2)))
    for call, message in [
        (lambda: masks.mask_iou(wide, tall), "one size, got 2 x 3 and 3 x 2"),
        (lambda: masks.decode([wide, tall]), "one size"),
        (lambda: masks.merge([wide, tall]), "one size"),
        (lambda: masks.area({"counts": "231"}), 'must have "size"'),
        (lambda: masks.area([wide, None]), r"masks\[1\]: an RLE must be a dict"),
        (lambda: masks.encode([[0.2, 0.9]]), "whole numbers, got 0.2"),
        (lambda: masks.encode(np.ones((2, 1, 4, 4))), r"got \(2, 1, 4, 4\)"),
        (lambda: masks.decode([[1]], dtype="byt"), "dtype must be a numpy dtype, got 'byt'"),
        (lambda: masks.from_polygons(None, 4, 4), "polygons must be a list of polygons"),
        (lambda: masks.from_polygons([], None, 4), "height and width .* got None and 4"),
        (
            lambda: masks.mask_iou(wide, wide, is_crowd=[0, 0]),
            "one for each of the 1 objects, got 2",
        ),
        (lambda: masks.decode(wide, order="K"), "order must be one of"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([[10, 10, 30, 10, 30, 30]], "from_polygons"),
        ([[[1.5, 2, 9, 2, 9, 8], [0, 0, 4, 0, 4, 4, 0, 4]]], "from_polygons"),
        (np.ones((48, 64, 3), bool), r"looks like \(H, W, channels\)"),
    ],
)
def test_polygons_and_color_images_are_not_taken_for_masks(value, message):
    with pytest.raises(InputError, match=message):
        masks.area(value)
    assert masks.area([[0, 255, 255, 0, 255, 0]]) == 3
    assert masks.area([[0, 2, 3, 0, 0, 0]] * 32) == 64
