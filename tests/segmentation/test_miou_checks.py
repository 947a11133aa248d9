"""Mix-ups are caught, and valid input and weak models are scored."""

import warnings

import numpy as np
import pytest

from boxscore import InputError, InputWarning, MeanIoU, mean_iou


def one_hot(labels, classes, axis):
    return np.moveaxis(np.eye(classes, dtype=bool)[labels], -1, axis)


def paint(region_labels, sizes):
    """Turn (images, regions) labels into maps of 8 x 8 pixels, with regions of these sizes."""
    return region_labels.repeat(sizes, axis=1).reshape(-1, 8, 8)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("shape", "axis"), [((3, 8, 8), 1), ((3, 8, 8), 3), ((8, 9), 0)])
def test_one_hot_maps_are_an_error(classes, shape, axis):
    pred, target = np.random.default_rng(0).integers(classes, size=(2, *shape))
    maps = one_hot(pred, classes, axis), one_hot(target, classes, axis)
    with pytest.raises(InputError, match=f"is one-hot along axis {axis}; take the argmax"):
        mean_iou(*maps, num_classes=classes)
    with pytest.raises(InputError, match="is one-hot"):
        MeanIoU(classes).update(*maps)


@pytest.mark.parametrize("classes", [2, 5])
def test_one_hot_truth_is_an_error_beside_thresholded_scores(classes):
    rng = np.random.default_rng(0)
    target = one_hot(rng.integers(classes, size=(3, 8, 8)), classes, 1)
    with pytest.raises(InputError, match="is one-hot along axis 1"):
        mean_iou(rng.random(target.shape) < 0.3, target, num_classes=classes)


def test_one_hot_maps_with_ignored_pixels_are_an_error():
    pred, target = (
        one_hot(m, 2, 1) for m in np.random.default_rng(0).integers(2, size=(2, 3, 8, 8))
    )
    target[:, :, 0] = 0
    with pytest.raises(InputError, match="is one-hot along axis 1"):
        mean_iou(pred, target, num_classes=2)


def test_a_volume_with_two_large_objects_that_do_not_overlap_is_scored():
    target = np.zeros((2, 3, 8, 8), int)
    target[:, 0, :4] = target[:, 2, 5:] = 1
    assert float(mean_iou(target, target, num_classes=3)) == 1


def test_one_hot_maps_without_the_background():
    labels = np.random.default_rng(0).integers(4, size=(2, 8, 8))
    maps = one_hot(labels, 4, 3)[..., 1:]
    with pytest.raises(InputError, match="is one-hot along axis 3"):
        mean_iou(maps, maps, num_classes=3)
    maps[:, 2:] = 0  # Small objects, which could also lie in the slices of a volume.
    with pytest.warns(InputWarning, match="may be one-hot along axis 3"):
        mean_iou(maps, maps, num_classes=3)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("axis", [0, 1, 3])
def test_volumes_with_as_many_slices_as_classes_are_scored(classes, axis):
    rng = np.random.default_rng(0)
    shape = [4, 12, 12, 12]
    shape[axis] = classes
    for _ in range(40):
        pred, target = maps = np.zeros((2, *shape), int)
        for volume in maps[rng.integers(2) :]:  # Half of the models find nothing.
            starts = rng.integers(shape)
            volume[tuple(map(slice, starts, starts + rng.integers(1, shape, endpoint=True)))] = 1
        result = mean_iou(pred, target, num_classes=classes)
        assert result.metrics["pixel_accuracy"] == np.mean(pred == target)


@pytest.mark.filterwarnings("ignore:.*may be one-hot", "ignore:.*the class one")
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_volumes_whose_slices_are_full_or_empty_are_scored(classes):
    for slices in np.random.default_rng(0).random((200, 2, 2, classes, 1, 1)) < 0.4:
        pred, target = np.tile(slices, (8, 8))
        result = mean_iou(pred, target, num_classes=classes)
        assert result.metrics["pixel_accuracy"] == np.mean(pred == target)


def test_one_hot_images_of_one_class_each_get_a_warning():
    target = one_hot(np.array([0, 1, 1]).repeat(64).reshape(3, 8, 8), 2, 1)
    with pytest.warns(InputWarning, match="may be one-hot along axis 1"):
        mean_iou(0 * target, target, num_classes=2)


def test_two_masks_that_complement_each_other_are_scored():
    target = np.zeros((2, 10, 10), int)
    target[0, :5] = target[1, 5:] = 1
    assert float(mean_iou(0 * target, target, num_classes=2)) == 0.25
    assert float(mean_iou(list(target), list(target), num_classes=2)) == 1


def test_masks_of_0_and_255():
    with pytest.warns(InputWarning, match="the truth holds"):
        mean_iou([0, 1], [0, 255], num_classes=2)
    with pytest.warns(InputWarning, match="the predictions hold"):
        mean_iou([0, 255], [0, 1], num_classes=2)
    assert float(mean_iou([0, 1], [0, 255], num_classes=2, ignore_index=255)) == 1

    maps = [0, 255, 255], [0, 0, 255]
    with pytest.raises(InputError, match="remap_target"):
        mean_iou(*maps, num_classes=2)
    metric = MeanIoU(2)
    metric.update(*maps)
    with pytest.warns(InputWarning, match="remap_target"):
        metric.compute()


def test_weak_models_are_always_scored():
    """Random, constant and 60%-right models, which give one answer for a whole region."""
    rng = np.random.default_rng(0)
    draws = 10_000
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for draw in range(draws):
            classes = rng.choice([2, 3, 4, rng.integers(2, 81)])
            images = int(1001 ** (rng.random() ** 2))
            sizes = [[64], [40, 24], [45, 10, 6, 3]][rng.integers(3)]
            true = rng.choice(classes, (images, len(sizes)), p=rng.dirichlet([1] * classes))
            guess = rng.integers(classes, size=true.shape)
            often_right = np.where(rng.random(true.shape) < 0.6, true, guess)
            predicted = [guess, np.full_like(true, guess[0, 0]), often_right][draw % 3]
            mean_iou(paint(predicted, sizes), paint(true, sizes), num_classes=classes)
    assert len(caught) < 0.03 * draws


@pytest.mark.parametrize(("shift", "direction"), [(1, "above"), (-1, "below")])
def test_a_good_model_that_counts_from_another_number_is_caught(shift, direction):
    rng = np.random.default_rng(0)
    for _ in range(200):
        classes = rng.integers(2, 80)
        true = rng.integers(classes, size=(15, 2))
        predicted = np.where(
            rng.random(true.shape) < 0.9, true, rng.integers(classes, size=(15, 2))
        )
        pred, target = paint(predicted + (shift > 0), 32), paint(true + (shift < 0), 32)
        with pytest.raises((InputError, InputWarning), match=f"the class one {direction}"):
            mean_iou(pred, target, num_classes=classes + 1)


def test_a_clear_shift_is_an_error_that_an_option_settles_but_a_warning_in_training():
    target = paint(np.random.default_rng(0).integers(1, 4, size=(30, 2)), 32)
    with pytest.raises(InputError, match="reduce_zero_label"):
        mean_iou(target - 1, target, num_classes=4)
    assert float(mean_iou(target - 1, target, num_classes=3, reduce_zero_label=True)) == 1
    with pytest.warns(InputWarning, match="one below"):
        assert float(mean_iou(target - 1, target, num_classes=4, remap_pred={0: 0})) == 0

    metric = MeanIoU(4)
    metric.update(target - 1, target)
    with pytest.warns(InputWarning, match="one below"):
        assert float(metric.compute()) == 0


def test_a_shift_in_a_single_image_is_a_warning():
    target = np.random.default_rng(0).integers(1, 4, size=(20, 20))
    with pytest.warns(InputWarning, match="the class one above the true one"):
        mean_iou(target, target, num_classes=4, reduce_zero_label=True)
