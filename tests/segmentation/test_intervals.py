"""Intervals of mIoU and PQ, against full evaluations of the resamples."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from boxscore import InputError, mean_iou, mean_iou_from_folders, panoptic_quality_from_files
from boxscore.resampling.groups import deal_images
from boxscore.resampling.intervals import Resampling
from segmentation.panoptic_data import files, random_images, score, segment


def semantic_maps(images, seed=0):
    rng = np.random.default_rng(seed)
    target = rng.integers(5, size=(images, 2, 3)).repeat(3, axis=1)
    is_wrong = rng.random(target.shape) < rng.random((images, 1, 1)) / 2
    return np.where(is_wrong, rng.integers(5, size=target.shape), target), target


def check_replicates(evaluate, images, class_metric):
    """Compare what the jackknife is given with evaluations of the images that remain."""
    whole = evaluate(np.arange(images))
    groups = deal_images(range(images), None, Resampling(4, 3, 0.95))
    resampled = whole._resample(groups)
    assert resampled.metrics.estimates.tolist() == list(whole.metrics.values())
    for column in range(4):
        rest = evaluate(np.flatnonzero(groups.is_kept[groups.group, column]))
        by_class = [row[class_metric] for row in rest.per_class]
        np.testing.assert_allclose(resampled.metrics.values[:, column], [*rest.metrics.values()])
        np.testing.assert_allclose(resampled.classes.values[:, column], by_class, atol=1e-14)


def test_miou_on_resamples():
    pred, target = semantic_maps(9)
    target[0], pred[1, :2] = 255, 255

    def evaluate(kept):
        return mean_iou(pred[kept], target[kept], num_classes=7, exclude=[1])

    check_replicates(evaluate, 9, "IoU")


def test_pq_on_resamples():
    arguments = random_images(0, images=40)  # Enough that no category loses all its matches.

    def evaluate(kept):
        return score(*([by_image[i] for i in kept] for by_image in arguments))

    check_replicates(evaluate, 40, "PQ")


def test_the_interval_of_sq_allows_for_a_rare_category_losing_its_matches():
    """Every match has the same IoU, so only that event moves SQ."""
    segments = [[segment(1, category=2 if image < 2 else 1)] for image in range(40)]
    result = score([[[1, 1, 1, 0]]] * 40, segments, [[[1, 1, 1, 1]]] * 40, segments)
    estimate, low, _ = result.intervals()["SQ"]
    assert estimate == 0.75
    assert 0.375 < low < 0.6


def test_the_interval_of_pixel_accuracy_is_close_to_the_t_interval_of_a_mean():
    pred, target = semantic_maps(64)
    by_image = np.mean(pred == target, axis=(1, 2))
    expected = stats.t.interval(0.95, 63, by_image.mean(), stats.sem(by_image))
    _, *ends = mean_iou(pred, target, num_classes=5).intervals()["pixel_accuracy"]
    assert ends == pytest.approx(expected, abs=0.005)


def test_two_images_give_a_finite_interval():
    intervals = mean_iou(*semantic_maps(2), num_classes=5).intervals()
    assert all(0 <= low <= estimate <= high <= 1 for estimate, low, high in intervals.values())


@pytest.mark.parametrize(("images", "reason"), [(0, "undefined"), (1, "fewer than 2 images")])
def test_too_few_images_give_nan_and_a_reason(images, reason):
    semantic = mean_iou(*semantic_maps(images), num_classes=5)
    maps = np.zeros((0, 2, 2), int)
    panoptic = score(*random_images(0, images)) if images else score(maps, [], maps, [])
    for result, name in (semantic, "mIoU"), (panoptic, "PQ"):
        intervals = result.intervals()
        assert np.isnan(intervals[name][1:]).all()
        assert reason in intervals.reasons[name]


def test_each_class_has_an_interval_or_a_reason():
    pred, target = semantic_maps(30)
    target[0, 0, 0] = 5
    result = mean_iou(pred, target, num_classes=7)
    rows = result.intervals().per_class
    assert all(row["low"] < row["IoU"] < row["high"] for row in rows[:5])
    assert [row["IoU"] for row in rows[:6]] == result.iou[:6].tolist()
    assert "fewer than 2 images" in rows[5]["reason"]
    assert "undefined" in rows[6]["reason"]


def test_copies_of_an_image_in_one_group_add_no_confidence():
    pred, target = semantic_maps(20)
    once = mean_iou(pred, target, num_classes=5).intervals()["mIoU"]
    copies = mean_iou(pred.repeat(8, axis=0), target.repeat(8, axis=0), num_classes=5)
    assert copies.intervals(groups=np.arange(160) // 8)["mIoU"] == pytest.approx(once)
    assert copies.intervals()["mIoU"].low > once.low
    with pytest.raises(InputError, match="no records"):
        copies.intervals(groups="video")


def test_folders_are_grouped_by_subfolder_or_by_name(tmp_path, command):
    pred, target = semantic_maps(9)
    names = [f"video{i // 3}/{i}.png" for i in range(9)]
    for folder, maps in ("truth", target), ("pred", pred):
        for name, labels in zip(names, maps, strict=True):
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(labels.astype(np.uint8)).save(tmp_path / folder / name)
    folders = tmp_path / "truth", tmp_path / "pred"
    expected = mean_iou(pred, target, num_classes=5).intervals(groups=np.arange(9) // 3).to_dict()
    by_name = {name: name[:6] for name in reversed(names)}
    assert mean_iou_from_folders(*folders).intervals(groups=by_name).to_dict() == expected
    _, out, _ = command("miou", *folders, "--intervals", "--groups", "folder", "--json", "-")
    assert json.loads(out)["intervals"] == expected


def test_panoptic_files_are_grouped_by_a_field(tmp_path, command):
    arguments = random_images(0, images=12)
    truth, pred = files(tmp_path, *arguments)
    records = [{"id": i, "video": i // 3} for i in reversed(range(12))]
    truth.write_text(json.dumps({**json.loads(truth.read_text()), "images": records}))
    expected = score(*arguments).intervals(level=0.9, groups=np.arange(12) // 3)
    options = "--intervals", "--groups", "video", "--level", 0.9
    _, out, _ = command("panoptic", truth, pred, *options, "--json", "-")
    assert json.loads(out)["intervals"] == expected.to_dict()
    assert str(expected) in command("panoptic", truth, pred, *options)[1]
    with pytest.raises(InputError, match="'city', which image 0 lacks"):
        panoptic_quality_from_files(truth, pred).intervals(groups="city")
