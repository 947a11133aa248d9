import copy
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import metrics as sk

from boxscore import InputError, MeanIoU, mean_iou

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]


def label_maps(seed, shape, classes, *, run=40, noise=0.05):
    """Runs of random length, with speckles."""
    rng = np.random.default_rng(seed)
    size = int(np.prod(shape))
    labels = rng.integers(classes, size=size + 1)[np.cumsum(rng.random(size) < 1 / run)]
    return np.where(rng.random(size) < noise, rng.integers(classes, size=size), labels).reshape(
        shape
    )


def confusion(pred, target, classes):
    cells = target.astype(int).ravel() * classes + pred.astype(int).ravel()
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def test_cat_on_a_grid():
    cat = np.zeros((4, 4), int)
    cat[1:3, 1:3] = 1
    pred = cat.copy()
    pred[1, 1], pred[0, 3] = 0, 1
    assert mean_iou(pred, cat, num_classes=2).iou[1] == 0.6
    blind = mean_iou(0 * cat, cat, num_classes=2)
    assert (blind.metrics["pixel_accuracy"], blind.iou[1]) == (0.75, 0)


def test_figures_equal_scikit_learns():
    pred, target = label_maps(0, (3, 40, 50), 6), label_maps(1, (3, 40, 50), 5)
    target[:, :7] = 255
    result = mean_iou(pred, target, num_classes=8)
    pair = target[target != 255], pred[target != 255]
    expected = {
        "mIoU": sk.jaccard_score(*pair, average="macro"),
        "mean_accuracy": sk.recall_score(*pair, labels=range(5), average="macro"),
        "mDice": sk.f1_score(*pair, average="macro"),
        "pixel_accuracy": sk.accuracy_score(*pair),
        "fwIoU": sk.jaccard_score(*pair, average="weighted"),
    }
    assert result.metrics == pytest.approx(expected, rel=1e-14)
    assert np.array_equal(result.confusion_matrix, sk.confusion_matrix(*pair, labels=range(8)))
    assert result.iou[:6].tolist() == sk.jaccard_score(*pair, average=None).tolist()
    assert result.iou[5] == 0
    assert np.isnan(result.iou[6:]).all()


@pytest.mark.parametrize("reduce", [False, True])
def test_figures_equal_hotcocos(reduce):
    semantic = pytest.importorskip("hotcoco.semantic")
    pred, target = label_maps(0, (2, 30, 50), 6), label_maps(1, (2, 30, 50), 6)
    target[:, :4] = 255
    reference = semantic.SemanticEval(6, reduce_zero_label=reduce)
    reference.update(target, pred)
    result = mean_iou(pred, target, num_classes=6, reduce_zero_label=reduce).metrics
    names = "mIoU", "fwIoU", "mean_accuracy", "pixel_accuracy"
    assert [result[name] for name in names] == pytest.approx(list(reference.stats), rel=1e-14)


@given(
    size=st.integers(0, 140) | st.integers(1020, 1100) | st.integers(2040, 2120),
    dtypes=st.tuples(st.sampled_from(DTYPES), st.sampled_from(DTYPES)),
    run=st.sampled_from([1, 3, 9, 500]),
    noise=st.sampled_from([0, 0.15]),
)
def test_counts_are_exact_for_any_length_and_dtype(simd_target, size, dtypes, run, noise):
    pred, target = (
        label_maps(seed, size, 7, run=run, noise=noise).astype(dtype)
        for seed, dtype in enumerate(dtypes)
    )
    result = mean_iou(pred, target, num_classes=7)
    assert np.array_equal(result.confusion_matrix, confusion(pred, target, 7))


@pytest.mark.parametrize("classes", [3, 300])
def test_large_images_are_split_without_loss(threads, classes):
    pred, target = (label_maps(seed, (3, 450, 611), classes) for seed in (0, 1))
    result = mean_iou(pred, target, num_classes=classes)
    assert np.array_equal(result.confusion_matrix, confusion(pred, target, classes))


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_one_cell_may_take_nearly_every_pixel_of_a_noisy_map(simd_target, dtype):
    pred = np.zeros(400_000, dtype)
    pred[::9] = 1  # too many runs to count as runs
    result = mean_iou(pred, np.zeros_like(pred), num_classes=38)
    assert result.confusion_matrix[0, :2].tolist() == [355_555, 44_445]


@pytest.mark.parametrize("classes", [38, 39, 253, 254, 255, 256])
def test_noise_between_smooth_stretches_in_tables_of_any_size(simd_target, classes):
    maps = [
        np.hstack([label_maps(seed, size, classes, run=run, noise=0) for size, run in stretches])
        for seed, stretches in enumerate([[(9000, 90), (5000, 1), (16_001, 90)], [(30_001, 70)]])
    ]
    pred, target = np.uint8(maps)
    result = mean_iou(pred, target, num_classes=classes)
    assert np.array_equal(result.confusion_matrix, confusion(pred, target, classes))


def test_contiguous_input_is_not_copied():
    pred, target = np.ones((2, 1000, 1000), np.int64), np.ones((2, 1000, 1000), np.uint8)
    tracemalloc.start()
    mean_iou(pred, target, num_classes=3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < target.nbytes / 10


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        list,
        lambda maps: maps.astype(">i2"),
        lambda maps: maps.astype(np.float32),
        lambda maps: maps.astype(bool),
        lambda maps: [Image.fromarray(labels.astype(bool)) for labels in maps],
        lambda maps: maps.repeat(2, axis=2)[:, :, ::2],
        lambda maps: pytest.importorskip("torch").tensor(maps),
    ],
)
def test_any_layout_gives_the_same_result(layout):
    pred, target = label_maps(0, (3, 9, 11), 2, run=4), label_maps(1, (3, 9, 11), 2, run=4)
    expected = mean_iou(pred, target, num_classes=2).to_dict()
    assert mean_iou(layout(pred), target, num_classes=2).to_dict() == expected
    assert mean_iou(pred, layout(target), num_classes=2).to_dict() == expected


@pytest.mark.parametrize(
    ("shape", "images"), [((9,), 1), ((4, 5), 1), ((4, 5, 1), 1), ((4, 5, 6), 4), ((4, 1, 5, 6), 4)]
)
def test_images_lie_along_the_first_axis_of_a_batch(shape, images):
    maps = np.zeros(shape, int)
    assert mean_iou(maps, maps, num_classes=3).protocol["images"] == images


@pytest.mark.parametrize(
    ("options", "target", "pred", "iou"),
    [
        ({}, [0, 0, 1, 255], [0, 255, 1, 2], [0.5, 1, None]),
        ({"ignore_index": -100}, [0, -100, 1], [0, 0, 1], [1, 1, None]),
        ({"ignore_index": 2**40}, [0, 2**40, 1], [0, 0, 1], [1, 1, None]),
        ({"ignore_index": 0}, [0, 1, 1, 2], [1, 1, 0, 2], [None, 0.5, 1]),
        ({"reduce_zero_label": True}, [0, 1, 3, 255], [1, 0, 2, 1], [1, None, 1]),
        ({"remap_target": {0: 1, 1: 0}}, [0, 1, 2], [1, 0, 2], [1, 1, 1]),
        (
            {"remap_target": {-1: -1, 7: 255, 8: None, 9000: 2}},
            [-1, 7, 8, 9000],
            [2] * 4,
            [None, None, 1],
        ),
        ({"remap_target": {255: 1}, "remap_pred": {255: 1}}, [0, 255], [0, 255], [1, 1, None]),
        ({"remap_pred": {2: None}}, [0, 2], [0, 2], [1, None, 0]),
        ({"reduce_zero_label": True, "remap_target": {4: 0}}, [0, 5], [1, 0], [1, None, None]),
    ],
)
def test_label_options(simd_target, options, target, pred, iou):
    result = mean_iou(pred, target, num_classes=3, **options)
    assert [row["IoU"] for row in result.to_dict()["per_class"]] == iou


@pytest.mark.parametrize(("classes", "reduce"), [(256, False), (255, True)])
def test_255_counts_where_it_is_a_class(classes, reduce):
    result = mean_iou([classes - 1], [255], num_classes=classes, reduce_zero_label=reduce)
    assert (float(result), result.protocol["ignore_index"]) == (1, None)


def test_excluded_classes_leave_the_means_only():
    result = mean_iou([0, 0, 1, 1], [0, 1, 1, 1], num_classes=2, exclude=[0])
    assert result.iou.tolist() == [1 / 2, 2 / 3]
    assert float(result) == 2 / 3
    assert list(result.metrics.values()) == pytest.approx([2 / 3, 2 / 3, 0.8, 0.75, 0.625])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("options", [{}, {"ignore_index": -1}, {"remap_target": {-1: 0}}])
@pytest.mark.parametrize("speckle", [0, 1])
def test_no_label_wraps_into_a_valid_one(simd_target, dtype, options, speckle):
    limits = np.iinfo(dtype)
    valid = {255} if "ignore_index" not in options else set()
    valid |= {-1} if options else set()
    tried = {limits.min, limits.max, -1, 3, 256, 257, 65536, 2**32, 2**32 + 255} - valid - {0}
    for label in (label for label in tried if limits.min <= label <= limits.max):
        target = np.zeros((2, 100), dtype)
        target[:, ::2], target[1, 7] = speckle, label
        with pytest.raises(InputError, match=rf"got {label} at target\[1, 7\]"):
            mean_iou(np.zeros_like(target), target, num_classes=3, **options)


@pytest.mark.parametrize(
    ("pred", "target", "options", "message"),
    [
        ([3], [255], {}, r"pred must hold the labels 0 to 2, 255, got 3 at pred\[0\]"),
        ([0], [255], {"ignore_index": None}, "the labels 0 to 2, got 255"),
        ([0.5], [0], {}, "whole numbers"),
        (np.array([0]), np.ma.masked_equal([7], 7), {}, r"got 7 at target\[0\]"),
        (np.zeros((2, 3, 4, 4)), np.zeros((2, 4, 4)), {}, "argmax"),
        (np.zeros((2, 3)), np.zeros((3, 2)), {}, r"shape \(2, 3\), but target has shape \(3, 2\)"),
        ([np.zeros((2, 2))], [np.zeros((2, 2))] * 2, {}, "as many maps, got 1 and 2"),
        ([np.zeros((2, 2))], np.array(0), {}, "as many maps"),
        ([0], [0], {"num_classes": 0}, "at least 1"),
        ([0], [0], {"num_classes": 10**6}, "at most 4096"),
        ([0], [0], {"ignore_index": [255]}, "must be an integer"),
        ([0], [0], {"ignore_index": 1, "reduce_zero_label": True}, "before or after"),
        ([0], [0], {"exclude": [3]}, "from 0 to 2, got 3"),
        ([0], [0], {"exclude": 0}, "list of classes"),
        ([0], [0], {"remap_pred": {1: 3}}, r"remap_pred\[1\] must lie from 0 to 2"),
        ([0], [0], {"remap_target": {10**9: 0}}, "keys of remap_target"),
        ([0], [0], {"class_names": ["a"]}, "1 class names for 3"),
    ],
)
def test_bad_input_is_named(pred, target, options, message):
    with pytest.raises(InputError, match=message):
        mean_iou(pred, target, **{"num_classes": 3, **options})


def test_nothing_counted_is_undefined():
    for result in MeanIoU(3).compute(), mean_iou([1], [255], num_classes=3):
        assert set(json.loads(json.dumps(result.to_dict()))["metrics"].values()) == {None}


def test_result_prints_the_classes_present():
    names = ["sky", "road", "cat"]
    text = str(mean_iou([0, 0, 2], [0, 2, 2], num_classes=3, class_names=names, exclude=[0]))
    assert "sky (excluded)  0.5000" in text
    assert "road" not in text


@given(st.lists(st.integers(0, 6), max_size=4).map(sorted))
def test_any_split_gives_the_same_result(cuts):
    pred, target = label_maps(0, (6, 8, 9), 4, run=5), label_maps(1, (6, 8, 9), 4, run=5)
    whole = mean_iou(pred, target, num_classes=4)
    streamed, merged = MeanIoU(4), MeanIoU(4)
    for batch in zip(np.split(pred, cuts), np.split(target, cuts), strict=True):
        streamed.update(*batch)
        part = MeanIoU(4)
        part.update(*batch)
        merged.merge(pickle.loads(pickle.dumps(part)))
    for result in streamed.compute(), merged.compute():
        assert result.to_dict() == whole.to_dict()
        assert result.intervals(5).to_dict() == whole.intervals(5).to_dict()


def test_state_survives_errors_and_results_survive_updates():
    metric = MeanIoU(3)
    metric.update([0, 1], [0, 1])
    first = metric.compute()
    with pytest.raises(InputError, match=r"pred\[1\]"):
        metric.update([[[0]], [[9, 9]]], [[[1]], [[1, 1]]])
    with pytest.raises(InputError, match="ignore_index"):
        metric.merge(MeanIoU(3, ignore_index=0))
    assert metric.compute().to_dict() == first.to_dict()
    metric.update([2], [1])
    assert first.confusion_matrix.sum() == 2
    metric.reset()
    assert metric.compute().protocol["images"] == 0


def test_a_metric_merged_into_itself_counts_each_image_twice():
    maps = np.random.default_rng(0).integers(3, size=(2, 5, 4, 4))
    metric = MeanIoU(3)
    metric.update(*maps)
    metric.merge(metric)
    result, twice = metric.compute(), mean_iou(*np.tile(maps, (2, 1, 1)), num_classes=3)
    assert result.to_dict() == twice.to_dict()
    assert result.intervals(20).to_dict() == twice.intervals(20).to_dict()


def test_copies_and_earlier_results_keep_their_own_images():
    maps = np.random.default_rng(0).integers(3, size=(2, 12, 4, 4))
    first = MeanIoU(3)
    first.update(*maps[:, :4])
    early, second = first.compute(), copy.copy(first)
    first.update(*maps[:, 4:8])
    second.update(*maps[:, 8:])
    for result, images in (
        (early, np.r_[:4]),
        (first.compute(), np.r_[:8]),
        (second.compute(), np.r_[:4, 8:12]),
    ):
        expected = mean_iou(*maps[:, images], num_classes=3)
        assert result.to_dict() == expected.to_dict()
        assert result.intervals(20).to_dict() == expected.intervals(20).to_dict()


@pytest.mark.parametrize("classes", [150, 4096])
def test_the_mean_of_equal_ious_is_that_iou(classes):
    target = np.arange(classes).repeat(10)
    pred = np.where(np.arange(len(target)) % 10, target, -1)
    assert float(mean_iou(pred, target, num_classes=classes, ignore_index=-1)) == 0.9


def test_class_names_must_be_in_one_order():
    with pytest.raises(InputError, match="in the order of classes"):
        MeanIoU(2, class_names={"cat", "dog"})
    with pytest.raises(InputError, match="differ in class_names"):
        MeanIoU(2, class_names=["cat", "dog"]).merge(MeanIoU(2, class_names=["dog", "cat"]))


def test_per_class_prints_as_a_table():
    rows = mean_iou([0, 1], [0, 1], num_classes=2, class_names=["sky", "road"]).per_class
    assert str(rows).splitlines()[2].split()[:3] == ["1", "road", "1.000"]
