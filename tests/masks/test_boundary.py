import numpy as np
import pytest
from numpy.testing import assert_array_equal

from boxscore import InputError, masks
from masks.shapes import SIZES, as_text, reference_rles, varied_masks


@pytest.mark.parametrize("size", [*SIZES, (90, 120)], ids=str)
@pytest.mark.parametrize("ratio", [0, 0.02, 0.03, 0.05, 0.11, 0.3, 2])
def test_band_is_the_mask_less_its_erosion(size, ratio):
    ndimage = pytest.importorskip("scipy.ndimage")
    stack = varied_masks(*size)
    side = 2 * max(1, round(ratio * np.hypot(*size))) + 1
    eroded = ndimage.minimum_filter(stack, (1, side, side), mode="constant")
    assert masks.boundary(stack, dilation_ratio=ratio) == as_text(reference_rles(stack & ~eroded))


def test_band_equals_the_rivals(threads):
    faster = pytest.importorskip("faster_coco_eval.core.mask")
    ultrafast = pytest.importorskip("ultrafast_pycocotools.mask")
    rles = reference_rles(varied_masks(120, 160))
    ours = masks.boundary(rles)
    assert ours == as_text([faster.rleToBoundary(rle) for rle in rles])
    assert ours == as_text(ultrafast.toBoundary(rles))


@pytest.mark.parametrize(("size", "band"), [((375, 500), 12), ((105, 140), 4), ((480, 640), 16)])
def test_half_a_pixel_rounds_to_even(size, band):
    expected = np.ones(size, bool)
    expected[band:-band, band:-band] = False
    assert_array_equal(masks.decode(masks.boundary(np.ones(size, bool))), expected)


@pytest.mark.parametrize("ratio", [-0.1, np.nan, np.inf])
def test_bad_ratios_are_errors(ratio):
    with pytest.raises(InputError, match="dilation_ratio"):
        masks.boundary([], dilation_ratio=ratio)


def test_a_billion_columns_are_errors():
    with pytest.raises(InputError, match="at most 16777216 pixels wide"):
        masks.boundary({"size": [3, 10**9], "counts": [0, 3 * 10**9]})
