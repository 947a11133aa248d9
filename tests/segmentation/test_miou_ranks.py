"""`MeanIoU` gives the one-process result across ranks."""

import numpy as np
import pytest

from boxscore import MeanIoU, mean_iou
from streaming.ranks import gathered, sampler_shares


def images(count, seed=0, size=6):
    pred, target = np.random.default_rng(seed).integers(3, size=(2, count, size, size))
    target[:, 0] = 255
    return pred, target


def fed(pred, target, batch_size=2, **options):
    metric = MeanIoU(3, **options)
    for start in range(0, len(target), batch_size):
        metric.update(pred[start : start + batch_size], target[start : start + batch_size])
    return metric


@pytest.mark.parametrize("batch_size", [1, 2, 9])
@pytest.mark.parametrize(("count", "ranks"), [(3, 2), (9, 4), (10, 4), (8, 4), (2, 5), (1, 3)])
def test_the_samplers_padding_counts_once(count, ranks, batch_size):
    pred, target = images(count)
    metrics = [fed(pred[i], target[i], batch_size) for i in sampler_shares(count, ranks)]
    result = gathered(metrics).compute()
    dropped = result.protocol.pop("dropped_repeats", {"images": {"samples": 0}})
    assert dropped["images"]["samples"] == -count % ranks
    assert result.to_dict() == mean_iou(pred, target, num_classes=3).to_dict()


def test_intervals_leave_out_the_padding_too():
    pred, target = images(7)
    metrics = [fed(pred[i], target[i]) for i in sampler_shares(7, 2)]
    order = [0, 2, 4, 6, 1, 3, 5]
    expected = mean_iou(pred[order], target[order], num_classes=3).intervals(9)
    assert gathered(metrics).compute().intervals(9).to_dict() == expected.to_dict()


def test_boundaries_and_the_image_table_leave_out_the_padding_too():
    pred, target = images(7)
    metrics = [fed(pred[i], target[i], boundary=True) for i in sampler_shares(7, 2)]
    order = [0, 2, 4, 6, 1, 3, 5]
    expected = mean_iou(pred[order], target[order], num_classes=3, boundary=True)
    result = gathered(metrics).compute()
    assert result.metrics == expected.metrics
    assert result.image_table().rows() == expected.image_table().rows()


def test_large_images_are_recognized_whatever_their_batch_and_threads(threads):
    pred, target = (maps.repeat(60, 1).repeat(60, 2) for maps in images(3, size=9))
    metrics = [fed(pred[[0, 2]], target[[0, 2]], 1), fed(pred[[1, 0]], target[[1, 0]], 2)]
    expected = mean_iou(pred, target, num_classes=3).confusion_matrix
    assert np.array_equal(gathered(metrics).compute().confusion_matrix, expected)


def test_ranks_with_the_same_images_count_once():
    pred, target = images(5)
    result = gathered([fed(pred, target, batch_size) for batch_size in (1, 2, 5)]).compute()
    assert result.protocol["images"] == 5
    assert result.metrics == mean_iou(pred, target, num_classes=3).metrics


@pytest.mark.parametrize("scale", [1, 40])
@pytest.mark.parametrize("changed", [0, 1, 2])
def test_images_that_differ_count_even_if_their_pixel_counts_agree(changed, scale):
    maps = np.array(images(3)).repeat(scale, 2).repeat(scale, 3)
    mirrored = maps.copy()
    mirrored[:, changed] = maps[:, changed, :, ::-1]
    assert gathered([fed(*maps), fed(*mirrored)]).compute().protocol["images"] == 6


def test_repeats_can_be_kept():
    metrics = [fed(*images(2), drop_repeats=False) for _ in range(2)]
    protocol = gathered(metrics).compute().protocol
    assert protocol["images"] == 4
    assert "dropped_repeats" not in protocol


def test_padding_is_found_after_a_merge_and_an_empty_batch():
    pred, target = images(3)
    second = fed(pred[[1]], target[[1]])
    second.merge(fed(pred[[0]], target[[0]]))
    second.update(pred[:0], target[:0])
    result = gathered([fed(pred[[0, 2]], target[[0, 2]]), second]).compute()
    assert result.metrics == mean_iou(pred, target, num_classes=3).metrics
