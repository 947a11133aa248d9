"""What every box function accepts and rejects."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from boxes.generators import LENGTHS, clustered, on_grid
from boxscore import InputError, InputWarning, merge_boxes
from boxscore.boxes import (
    batched_nms,
    box_convert,
    box_iou,
    corners_to_rotated,
    nms,
    rotated_iou,
    rotated_nms,
    rotated_to_corners,
    soft_nms,
)

BOXES, SCORES = on_grid(0, 20, side=4), np.arange(20.0)
ROTATED = np.column_stack([BOXES, SCORES % 7])
CLASSES, CORNERS = SCORES % 2, np.hstack([BOXES, BOXES[::-1]])

CALLS = {
    "box_iou": (box_iou, [BOXES, BOXES[:7]]),
    "box_convert": (lambda boxes: box_convert(boxes, "xyxy", "cxcywh"), [BOXES]),
    "nms": (lambda *arrays: nms(*arrays, 0.25), [BOXES, SCORES]),
    "batched_nms": (lambda *arrays: batched_nms(*arrays, 0.25), [BOXES, SCORES, CLASSES]),
    "soft_nms": (lambda *arrays: soft_nms(*arrays)[0], [BOXES, SCORES]),
    "merge_boxes": (lambda *arrays: merge_boxes(*arrays, 0.25)[0], [BOXES, SCORES]),
    "rotated_iou": (rotated_iou, [ROTATED, ROTATED[:7]]),
    "rotated_nms": (lambda *arrays: rotated_nms(*arrays, 0.25), [ROTATED, SCORES]),
    "rotated_to_corners": (rotated_to_corners, [ROTATED]),
    "corners_to_rotated": (corners_to_rotated, [CORNERS]),
}
every_function = pytest.mark.parametrize(("call", "arrays"), CALLS.values(), ids=CALLS)

LAYOUTS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, axis=-1)[..., ::2],
    "big-endian": lambda x: x.astype(">f8"),
    "uint8": lambda x: x.astype(np.uint8),
    "read-only and unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(
        x.shape
    ),
}


@every_function
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout(call, arrays, layout):
    assert_array_equal(call(*map(layout, arrays)), call(*arrays), strict=True)


@every_function
def test_half_precision_tensors(call, arrays):
    torch = pytest.importorskip("torch")
    expected = call(*[array.astype(np.float32) for array in arrays])
    for dtype in (torch.float16, torch.bfloat16):
        tensors = [torch.tensor(array, dtype=dtype, requires_grad=True) for array in arrays]
        assert_array_equal(call(*tensors), expected, strict=True)


@every_function
def test_inputs_are_unchanged(call, arrays):
    copies = [array.copy() for array in arrays]
    call(*copies)
    assert all(map(np.array_equal, copies, arrays))


@every_function
def test_empty_in_empty_out(call, arrays):
    assert call(*[[] for _ in arrays]).size == 0
    assert call(*[array[:0] for array in arrays]).size == 0


@every_function
@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_each_array_must_be_finite(call, arrays, fault):
    for position in range(len(arrays)):
        copies = [array.copy() for array in arrays]
        copies[position][3] = fault
        with pytest.raises(InputError, match=rf"got {fault} at \w+\[3"):
            call(*copies)


def test_a_fault_is_found_in_any_lane(simd_target):
    for count in LENGTHS[1:]:
        boxes = np.zeros((count, 4), np.float32)
        boxes[-1, 3] = np.nan
        with pytest.raises(InputError, match=rf"b\[{count - 1}, 3\]"):
            box_iou(boxes[:0], boxes)


def test_mixed_precision_is_widened():
    assert_array_equal(box_iou(BOXES.astype(np.float32), BOXES), box_iou(BOXES, BOXES), strict=True)


SQUARE = np.zeros((4, 4))
ERRORS = {
    "a must have shape (N, 4), got (20, 5)": lambda: box_iou(ROTATED, BOXES),
    "b must have shape (N, 5), got (5,)": lambda: rotated_iou(ROTATED, ROTATED[0]),
    "a must hold numbers": lambda: box_iou(None, BOXES),
    "a must be a rectangular array": lambda: box_iou([[1, 2, 3, 4], [1]], BOXES),
    "at most 1e18, got 1e+30 at a[0, 2]": lambda: box_iou([[0, 0, 1e30, 1]], BOXES),
    "equally many boxes, got 20 and 2": lambda: box_iou(BOXES, BOXES[:2], paired=True),
    "kind must be one of 'iou', 'giou'": lambda: box_iou(BOXES, BOXES, kind="IoU"),
    "box_format must be one of": lambda: box_iou(BOXES, BOXES, box_format=None),
    "out must be a numpy array, got list": lambda: box_iou(BOXES, BOXES, out=[]),
    "out must have shape (20,), got (4, 4)": lambda: box_iou(BOXES, BOXES, paired=True, out=SQUARE),
    "out must have dtype float64, got float32": lambda: box_iou(
        SQUARE, SQUARE, out=np.float32(SQUARE)
    ),
    "C-contiguous": lambda: box_iou(BOXES[:4], BOXES[:4], out=SQUARE.T),
    "out must be writable": lambda: box_iou(
        BOXES[:4], BOXES[:4], out=np.broadcast_to(SQUARE, (4, 4))
    ),
    "out must not share memory": lambda: box_iou(BOXES[:4], SQUARE, out=SQUARE),
    "boxes must have shape (..., 4), got ()": lambda: box_convert(3, "xyxy", "xywh"),
    "out_fmt must be one of": lambda: box_convert(BOXES, "xyxy", "yolo"),
    "corners must have shape (N, 4, 2) or (N, 8)": lambda: corners_to_rotated(BOXES),
    "scores must have shape (20,), got (20, 1)": lambda: nms(BOXES, SCORES[:, None], 0.5),
    "idxs must have shape (20,), got (2,)": lambda: batched_nms(BOXES, SCORES, [0, 1], 0.5),
    "idxs must hold whole numbers": lambda: batched_nms(BOXES, SCORES, SCORES / 2, 0.5),
    "idxs must hold numbers": lambda: batched_nms(BOXES, SCORES, None, 0.5),
    "iou_threshold must be a number from 0 to 1, got 50": lambda: nms(BOXES, SCORES, 50),
    "from 0 to 1, got nan": lambda: rotated_nms(ROTATED, SCORES, float("nan")),
    "from 0 to 1, got '0.5'": lambda: nms(BOXES, SCORES, "0.5"),
    "score_threshold must be a number": lambda: nms(BOXES, SCORES, 0.5, score_threshold=np.nan),
    "max_output must be an integer of at least 0": lambda: nms(BOXES, SCORES, 0.5, max_output=-1),
    "method must be one of": lambda: soft_nms(BOXES, SCORES, method="hard"),
    "sigma must be a positive number": lambda: soft_nms(BOXES, SCORES, sigma=0),
    "no negative numbers, got -1.0 at scores[0]": lambda: soft_nms(BOXES, SCORES - 1),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors_name_the_cause(message):
    with pytest.raises(InputError, match=re.escape(message)):
        ERRORS[message]()


@every_function
def test_running_out_of_memory_is_an_exception(call, arrays):
    vast = [np.broadcast_to(array[0], (2**50, *array.shape[1:])) for array in arrays]
    with pytest.raises(MemoryError):
        call(*vast)


def test_calls_from_several_threads():
    def run(seed):
        boxes = clustered(seed, 3000)
        return nms(boxes, boxes[:, 0] % 1, 0.5).tolist(), box_iou(boxes, boxes[:50]).sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == list(map(run, range(8)))


@pytest.mark.parametrize("name", ["rotated_iou", "rotated_nms", "rotated_to_corners"])
def test_angles_in_degrees_draw_a_warning(name):
    function, (boxes, *others) = CALLS[name]
    with pytest.warns(InputWarning, match="look like degrees"):
        function(boxes * [1, 1, 1, 1, 15], *[other * 15 for other in others])


def test_one_whole_angle_in_degrees_draws_a_warning():
    with pytest.warns(InputWarning, match="look like degrees"):
        rotated_iou([[0, 0, 4, 2, 0]], [[0, 0, 4, 2, 90]])


@pytest.mark.parametrize("turns", [3, -7, 1000])
def test_an_unwrapped_angle_is_valid(turns):
    unwrapped = ROTATED.copy()
    unwrapped[3, 4] += 2 * np.pi * turns
    assert_allclose(rotated_iou(unwrapped, ROTATED), rotated_iou(ROTATED, ROTATED), atol=1e-9)
    assert_allclose(rotated_iou(unwrapped[3:4], unwrapped[3:4]), rotated_iou(*[ROTATED[3:4]] * 2))
    assert_array_equal(rotated_nms(unwrapped, SCORES, 0.26), rotated_nms(ROTATED, SCORES, 0.26))


UPRIGHT_CALLS = {
    "box_iou": lambda boxes, **options: box_iou(boxes, boxes[:7], **options),
    "nms": lambda boxes, **options: nms(boxes, SCORES, 0.25, **options),
    "batched_nms": lambda boxes, **options: batched_nms(boxes, SCORES, CLASSES, 0.25, **options),
    "soft_nms": lambda boxes, **options: np.stack(soft_nms(boxes, SCORES, **options)),
}


@pytest.mark.parametrize("call", UPRIGHT_CALLS.values(), ids=UPRIGHT_CALLS)
@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_box_format(call, box_format):
    boxes = box_convert(BOXES, "xyxy", box_format)
    assert_array_equal(call(boxes, box_format=box_format), call(BOXES), strict=True)
    with pytest.warns(InputWarning, match="negative width or height .* box_format='xyxy'"):
        call(boxes)
    with pytest.raises(InputError, match="box_format must be one of"):
        call(boxes, box_format="yolo")


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_negative_side_is_found_in_any_lane(simd_target, dtype, box_format):
    valid = box_convert(on_grid(1, 19, dtype=dtype) - 6, "xyxy", box_format)
    box_iou(valid, valid, box_format=box_format)
    for row, column in itertools.product(range(len(valid)), [2, 3]):
        boxes = valid.copy()
        boxes[row, column] = -7
        with pytest.warns(InputWarning, match="^b has a negative width"):
            box_iou(valid, boxes, box_format=box_format)
