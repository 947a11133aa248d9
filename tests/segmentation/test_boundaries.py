"""Boundary IoU by class, and boundary PQ."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from boxscore import InputError, MeanIoU, mean_iou, panoptic_quality
from segmentation.panoptic_data import CATEGORIES, files, segment


def band(mask, ratio):
    """The pixels of a mask whose square neighborhood leaves it or the image."""
    width = max(1, round(ratio * np.hypot(*mask.shape)))
    side = 2 * width + 1
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(mask, width), (side, side))
    return mask & ~squares.all(axis=(2, 3))


def shifted_regions(rng, height, width):
    """Blocks numbered from 0 to 6, and the same blocks a little way off."""
    blocks = rng.integers(7, size=(3, 4)).repeat(height // 3 + 1, 0).repeat(width // 4 + 1, 1)
    return blocks[:height, :width], np.roll(blocks, rng.integers(-2, 3, 2), (0, 1))[:height, :width]


def expected_iou(pred, target, classes, ratio):
    counts = np.zeros((2, classes))
    for guess, truth in zip(pred, target, strict=True):
        for c in range(classes):
            a, b = band(truth == c, ratio), band((guess == c) & (truth != 255), ratio)
            counts[:, c] += np.sum(a & b), np.sum(a | b)
    with np.errstate(invalid="ignore"):
        return counts[0] / counts[1]


def boundary_iou(result):
    return [row["boundary_IoU"] for row in result.per_class]


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 50), st.integers(1, 50)),
    ratio=st.sampled_from([0.001, 0.02, 0.06, 0.3]),
    dtype=st.sampled_from(["u1", "i2", "u4", "i8"]),
    noise=st.sampled_from([0, 0.01, 0.5]),
)
def test_boundary_iou_follows_its_definition(simd_target, shape, ratio, dtype, noise):
    rng = np.random.default_rng(shape)
    maps = np.array([shifted_regions(rng, *shape) for _ in range(2)])
    maps = np.where(rng.random(maps.shape) < noise, rng.integers(7, size=maps.shape), maps)
    target, pred = np.where(maps == 6, 255, maps).astype(dtype).swapaxes(0, 1)
    options = {"boundary": True, "dilation_ratio": ratio, "remap_pred": {0: 0}}
    result = mean_iou([*pred], [*target], num_classes=6, **options)
    np.testing.assert_array_equal(boundary_iou(result), expected_iou(pred, target, 6, ratio))


def test_batches_streams_and_folders_agree(tmp_path, command, threads):
    rng = np.random.default_rng(0)
    target, pred = np.array([shifted_regions(rng, 250, 300) for _ in range(3)], "u1").swapaxes(0, 1)
    result = mean_iou(pred, target, num_classes=7, exclude=[0], boundary=True)
    assert result.metrics["boundary_mIoU"] == pytest.approx(np.mean(boundary_iou(result)[1:]))
    assert result.intervals()["boundary_mIoU"].estimate == result.metrics["boundary_mIoU"]
    assert "boundary_IoU" in str(result)
    assert (
        mean_iou(pred, target, num_classes=7, exclude=[0]).metrics.items() < result.metrics.items()
    )

    first, second = (MeanIoU(7, exclude=[0], boundary=True) for _ in range(2))
    first.update(pred[0, :, :, None], target[0, :, :, None])
    second.update(pred[1:, None], target[1:, None])
    first.merge(second)
    assert first.compute().to_dict() == result.to_dict()
    with pytest.raises(InputError, match="dilation_ratio"):
        first.merge(MeanIoU(7, exclude=[0]))
    with pytest.raises(InputError, match="dilation_ratio"):
        MeanIoU(7, exclude=[0]).merge(first)

    for name, maps in ("truth", target), ("pred", pred):
        (tmp_path / name).mkdir()
        for index, labels in enumerate(maps):
            Image.fromarray(labels).save(tmp_path / name / f"{index}.png")
    folders = tmp_path / "truth", tmp_path / "pred"
    _, out, _ = command("miou", *folders, "--exclude", 0, "--boundary", "--json", "-")
    assert json.loads(out) == result.to_dict()


def test_labels_that_share_a_class_have_no_boundary_between_them():
    target, pred = shifted_regions(np.random.default_rng(0), 60, 80)
    remap = {label: label // 2 for label in range(7)}
    result = mean_iou(pred // 2, target, num_classes=4, remap_target=remap, boundary=True)
    assert boundary_iou(result) == expected_iou([pred // 2], [target // 2], 4, 0.02).tolist()


def test_what_is_predicted_on_ignored_pixels_changes_nothing():
    pred = np.zeros((30, 30), int)
    pred[5:20, 5:20] = 1
    target = np.where(band(pred == 1, 0.02), -100, pred)
    result = mean_iou(pred, target, num_classes=2, ignore_index=-100, boundary=True)
    assert result.metrics["boundary_mIoU"] == 1


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4), {"dilation_ratio": 0.1}, "needs the option boundary"),
        ((4, 4), {"boundary": True, "dilation_ratio": 0}, "above 0"),
        ((4, 4), {"boundary": True, "dilation_ratio": np.nan}, "above 0"),
        ((2, 4, 4, 4), {"boundary": True}, r"boundaries need maps \(H, W\)"),
        ((4,), {"boundary": True}, r"boundaries need maps \(H, W\)"),
    ],
)
def test_bad_options_and_shapes_are_errors(shape, options, message):
    labels = np.zeros(shape, int)
    with pytest.raises(InputError, match=message):
        mean_iou(labels, labels, num_classes=2, **options)


def panoptic_images(height, width):
    rng = np.random.default_rng(height)
    pred, pred_segments, target, target_segments = [], [], [], []
    for _ in range(12):
        categories = rng.integers(1, 5, size=7).tolist()
        sides = (target, target_segments), (pred, pred_segments)
        for (maps, lists), regions in zip(sides, shifted_regions(rng, height, width), strict=True):
            maps.append(regions.astype(np.uint32) * 70001)
            lists.append(
                [
                    segment(i * 70001, categories[i], area=area, iscrowd=i == 1 and maps is target)
                    for i, area in enumerate(np.bincount(regions.ravel()).tolist())
                    if i and area
                ]
            )
    return pred, pred_segments, target, target_segments


def boundary_pq(pred, pred_segments, target, target_segments, ratio):
    records = {"pred_segments": pred_segments, "target_segments": target_segments}
    return panoptic_quality(
        pred, target, **records, categories=CATEGORIES, boundary=True, dilation_ratio=ratio
    )


@pytest.mark.parametrize("shape", [(100, 100), (90, 140), (300, 230)], ids=str)
@pytest.mark.parametrize("ratio", [0.02, 0.007])
def test_boundary_pq_equals_verniers(shape, ratio):
    vernier = pytest.importorskip("vernier.panoptic")
    pred, pred_segments, target, target_segments = images = panoptic_images(*shape)
    # vernier 0.5.4 reads the memory of a map column by column, whatever its order.
    pred, target = ([ids.T.reshape(shape).copy() for ids in maps] for maps in (pred, target))
    truth, guesses = (
        (dict(enumerate(maps)), json.dumps(dict(enumerate(records))).encode())
        for maps, records in ((target, target_segments), (pred, pred_segments))
    )
    evaluator = vernier.Evaluator(parity_mode="strict", boundary=True, dilation_ratio=ratio)
    reference = evaluator.evaluate(
        vernier.Dataset.from_arrays(*truth, json.dumps(CATEGORIES).encode()),
        vernier.Predictions.from_arrays(*guesses),
    )
    result = boundary_pq(*images, ratio)
    expected = {name: getattr(reference, name.lower()) for name in result.metrics}
    assert result.metrics == pytest.approx(expected, rel=1e-14)
    assert 0 < float(result) < 0.9


@pytest.mark.parametrize(
    ("shape", "ratio", "expected"),
    [((90, 140), 0.02, 0.3671642983656399), ((300, 230), 0.007, 0.3650499081704231)],
)
def test_boundary_pq_equals_that_of_the_boundary_iou_api(shape, ratio, expected):
    """The authors' package is not on PyPI, so these are the figures that it gave."""
    assert float(boundary_pq(*panoptic_images(*shape), ratio)) == expected


def test_the_iou_of_a_match_is_that_of_its_bands():
    target = np.ones((40, 60), int)
    target[:, :4] = 0
    pred = np.ones_like(target)
    pred[:2] = 0
    result = boundary_pq(pred, [segment(1)], target, [segment(1)], 0.1)
    a, b = band(target == 1, 0.1), band(pred == 1, 0.1)
    assert float(result) == np.sum(a & b) / np.sum((a | b) & (target != 0))
    assert str(result).startswith("Boundary panoptic quality")


def test_the_command_scores_boundary_pq(tmp_path, command):
    images = panoptic_images(60, 80)
    options = "--boundary", "--dilation-ratio", 0.05, "--json", "-"
    _, out, _ = command("panoptic", *files(tmp_path, *images), *options)
    assert json.loads(out) == boundary_pq(*images, 0.05).to_dict()
