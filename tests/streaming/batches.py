"""The detection tests' COCO data as lists of dicts, and a stream of samples for every metric."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as reference_mask

import boxscore
from detection.synthetic import HEIGHT, WIDTH, compressed, make_coco


def as_images(truth, results, *, with_ids=True):
    """Return preds and target in order of image id, with xywh boxes or with masks."""
    has_masks = any("segmentation" in record for record in results)

    def as_dict(records, image_id, fields):
        own = [record for record in records if record["image_id"] == image_id]
        image = {key: np.array([record[name] for record in own]) for key, name in fields.items()}
        if has_masks:
            pixels = [_pixels(record["segmentation"]) for record in own]
            return {**image, "masks": np.array(pixels, bool).reshape(-1, HEIGHT, WIDTH)}
        return {**image, "boxes": np.array([record["bbox"] for record in own]).reshape(-1, 4)}

    ids = sorted(image["id"] for image in truth["images"])
    preds = [as_dict(results, i, {"labels": "category_id", "scores": "score"}) for i in ids]
    fields = {"labels": "category_id", "area": "area", "iscrowd": "iscrowd"}
    target = [as_dict(truth["annotations"], i, fields) for i in ids]
    if with_ids:
        target = [{**image, "image_id": i} for image, i in zip(target, ids, strict=True)]
    return preds, target


def _pixels(segmentation):
    if isinstance(segmentation, list):
        segmentation = compressed(segmentation)
    elif isinstance(segmentation["counts"], list):
        segmentation = reference_mask.frPyObjects(segmentation, HEIGHT, WIDTH)
    return reference_mask.decode(segmentation)


def scored(preds, target, **options):
    metric = boxscore.MeanAveragePrecision(**{"box_format": "xywh", **options})
    metric.update(preds, target)
    return metric


SAMPLES = 20


class Stream(NamedTuple):
    """A metric, and `SAMPLES` samples for it."""

    make: Callable[..., Any]
    update: Callable[[Any, list[int]], None]
    """Adds the samples with these numbers as one batch."""
    unlike: dict[str, Any]
    """Options with which it must not merge."""
    tolerance: float = 0
    """Counts are exact. Sums of floats depend on their order."""

    def fed(self, *batches, **options):
        metric = self.make(**options)
        for batch in batches:
            self.update(metric, list(batch))
        return metric

    def assert_same(self, figures, expected):
        assert figures.keys() == expected.keys()
        for name, value in figures.items():
            np.testing.assert_allclose(value, expected[name], rtol=self.tolerance, err_msg=name)


def figures(metric):
    result = metric.compute()
    return result if isinstance(result, dict) else result.metrics


@cache
def _images(kind, with_ids):
    return as_images(*make_coco(3, kind, images=SAMPLES), with_ids=with_ids)


def _add_images(kind, metric, numbers, with_ids=True):
    preds, target = _images(kind, with_ids)
    metric.update([preds[number] for number in numbers], [target[number] for number in numbers])


_rng = np.random.default_rng(0)
_maps = _rng.integers(0, 4, (2, SAMPLES, 9, 7))
_features = _rng.normal(size=(2, SAMPLES, 3)) * np.reshape([1, 2], (2, 1, 1))
_logits, _labels = _rng.normal(size=(SAMPLES, 5)), _rng.integers(0, 5, SAMPLES)


def _add_maps(metric, numbers):
    metric.update(*_maps[:, numbers])


def _add_features(metric, numbers):
    for real, features in zip((True, False), _features, strict=True):
        metric.update(features[numbers], real=real)


def _add_logits(metric, numbers):
    metric.update(_logits[numbers], _labels[numbers])


_detection = partial(boxscore.MeanAveragePrecision, "xywh", class_metrics=True)
_calibration = partial(boxscore.CalibrationError, logits=True, bins=4)
STREAMS = {
    "boxes": Stream(_detection, partial(_add_images, "bbox"), {"iou_thresholds": [0.5]}),
    "masks": Stream(
        partial(_detection, iou_type="segm"), partial(_add_images, "segm"), {"iou_type": "bbox"}
    ),
    "mean IoU": Stream(partial(boxscore.MeanIoU, num_classes=4), _add_maps, {"num_classes": 5}),
    "FID": Stream(boxscore.FrechetDistance, _add_features, {"keep_features": True}, 1e-10),
    "ECE": Stream(_calibration, _add_logits, {"bins": 5}, 1e-12),
    "adaptive ECE": Stream(
        partial(_calibration, strategy="quantile"), _add_logits, {"closed": "left"}, 1e-12
    ),
}

# Without ids, the order of the images decides between tied scores.
ORDERED_STREAMS = {
    **STREAMS,
    "boxes without ids": STREAMS["boxes"]._replace(
        update=partial(_add_images, "bbox", with_ids=False)
    ),
    "masks without ids": STREAMS["masks"]._replace(
        update=partial(_add_images, "segm", with_ids=False)
    ),
}
