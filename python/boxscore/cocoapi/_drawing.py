"""`COCO.showAnns`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, import_extra

_CROWD_COLOUR = (0.01, 0.65, 0.4)


def draw_annotations(coco: Any, records: Sequence[Mapping[str, Any]], *, with_boxes: bool) -> None:
    if not records[0].keys() & {"segmentation", "keypoints", "bbox"}:
        raise InputError("anns[0] has no segmentation, keypoints, bbox or caption to show")
    axes = import_extra("matplotlib.pyplot", "report").gca()
    axes.set_autoscale_on(False)
    outlines, colours = [], []
    palette = np.random.default_rng().uniform(0.4, 1, (len(records), 3))
    for record, colour in zip(records, palette, strict=True):
        shape = record.get("segmentation", [])
        if isinstance(shape, Mapping):
            tint = _CROWD_COLOUR if record.get("iscrowd") else colour
            axes.imshow(coco.annToMask(record)[:, :, None] * np.array([*tint, 0.5]))
            shape = []
        parts = [np.reshape(part, (-1, 2)) for part in shape]
        if with_boxes:
            x, y, width, height = record["bbox"]
            parts.append(
                np.array([x, y]) + np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * [width, height]
            )
        outlines += parts
        colours += [colour] * len(parts)
        if "keypoints" in record:
            skeleton = coco.cats[record["category_id"]].get("skeleton", ())
            _draw_pose(axes, np.reshape(record["keypoints"], (-1, 3)), skeleton, colour)

    polygons = import_extra("matplotlib.collections", "report").PolyCollection
    axes.add_collection(polygons(outlines, facecolors=colours, linewidths=0, alpha=0.4))
    axes.add_collection(polygons(outlines, facecolors="none", edgecolors=colours, linewidths=2))


def _draw_pose(axes: Any, points: Array, skeleton: Sequence[Sequence[int]], colour: Array) -> None:
    """Hidden points have a black rim. A skeleton counts points from 1."""
    for limb in skeleton:
        x, y, visibility = points[np.subtract(limb, 1)].T
        if (visibility > 0).all():
            axes.plot(x, y, linewidth=3, color=colour)
    for least, rim in (0, "black"), (1, colour):
        x, y, _ = points[points[:, 2] > least].T
        axes.plot(x, y, "o", markersize=8, color=colour, markeredgecolor=rim, markeredgewidth=2)
