"""Draw annotations with matplotlib, for `COCO.showAnns`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, import_extra

if TYPE_CHECKING:
    from boxscore.cocoapi.coco import COCO

_CROWD_COLOR = (0.01, 0.65, 0.4)
_UNIT_SQUARE = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])


def draw_annotations(
    coco: "COCO", annotations: Sequence[Mapping[str, Any]], *, with_boxes: bool
) -> None:
    """Draw the shapes of each annotation in a random color on the current axes."""
    if not annotations[0].keys() & {"segmentation", "keypoints", "bbox"}:
        raise InputError("anns[0] has no segmentation, keypoints, bbox or caption to show")
    axes = import_extra("matplotlib.pyplot", "report").gca()
    axes.set_autoscale_on(False)
    outlines, colors = [], []
    palette = np.random.default_rng().uniform(0.4, 1, (len(annotations), 3))
    for annotation, color in zip(annotations, palette, strict=True):
        segmentation = annotation.get("segmentation", [])
        if isinstance(segmentation, Mapping):
            tint = _CROWD_COLOR if annotation.get("iscrowd") else color
            axes.imshow(coco.annToMask(annotation)[:, :, None] * np.array([*tint, 0.5]))
            parts = []
        else:
            parts = [np.reshape(part, (-1, 2)) for part in segmentation]
        if with_boxes:
            x, y, width, height = annotation["bbox"]
            parts.append(np.array([x, y]) + _UNIT_SQUARE * [width, height])
        outlines += parts
        colors += [color] * len(parts)
        if "keypoints" in annotation:
            skeleton = coco.cats[annotation["category_id"]].get("skeleton", ())
            _draw_pose(axes, np.reshape(annotation["keypoints"], (-1, 3)), skeleton, color)

    polygons = import_extra("matplotlib.collections", "report").PolyCollection
    axes.add_collection(polygons(outlines, facecolors=colors, linewidths=0, alpha=0.4))
    axes.add_collection(polygons(outlines, facecolors="none", edgecolors=colors, linewidths=2))


def _draw_pose(axes: Any, points: Array, skeleton: Sequence[Sequence[int]], color: Array) -> None:
    """Draw the limbs and the points, with a black edge on those that are occluded."""
    for limb in skeleton:
        x, y, visibility = points[np.subtract(limb, 1)].T  # A skeleton counts points from 1.
        if (visibility > 0).all():
            axes.plot(x, y, linewidth=3, color=color)
    for above, edge in (0, "black"), (1, color):
        x, y, _ = points[points[:, 2] > above].T
        axes.plot(x, y, "o", markersize=8, color=color, markeredgecolor=edge, markeredgewidth=2)
