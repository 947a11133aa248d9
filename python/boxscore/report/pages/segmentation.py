"""The page of a semantic or panoptic segmentation."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.column_tables import ColumnTable
from boxscore._utils.errors import InputError, warn
from boxscore.report.pages.rendering import as_svg
from boxscore.report.pages.shared import (
    Options,
    counted,
    describe_headline,
    describe_slices,
    describe_weakest_classes,
    percent,
    shared_content,
)
from boxscore.report.pictures.cards import Gallery, Row
from boxscore.report.pictures.label_maps import MapPainter
from boxscore.report.plots.classes import class_figures, plot_class_ap
from boxscore.report.plots.confusion import confusion_of, plot_confusion_matrix
from boxscore.segmentation import MeanIoUResult, PanopticResult
from boxscore.segmentation.boundaries import as_plane
from boxscore.segmentation.scored_images import ScoredMaps

WORST_IMAGES = 8

Segmentation: TypeAlias = MeanIoUResult | PanopticResult
Maps: TypeAlias = Mapping[str, Any]
"""The arrays that were scored, by the names of the arguments that took them."""

_SEMANTIC_MAPS = ("pred", "target")
_PANOPTIC_MAPS = (*_SEMANTIC_MAPS, "pred_segments", "target_segments")
_MEANINGS = {
    "mIoU": "overlap of prediction and truth, mean over classes",
    "mean_accuracy": "share of a class's pixels that are right, mean over classes",
    "mDice": "Dice coefficient, mean over classes",
    "pixel_accuracy": "share of all pixels that are right",
    "fwIoU": "IoU, with classes weighted by their pixels",
    "boundary_mIoU": "mIoU near the edges of regions",
    "PQ": "SQ times RQ, mean over classes",
    "SQ": "IoU of the matched segments",
    "RQ": "F1 of finding the segments",
    "PQ_things": "for classes with instances",
    "PQ_stuff": "for classes without instances",
}


class MapsRead(NamedTuple):
    """The maps of some images, or a None for each and the reason."""

    maps: Sequence[ScoredMaps | None]
    note: str = ""


def segmentation_content(
    result: Segmentation, options: Options, maps: Maps | None
) -> dict[str, Any]:
    """Run the analyses, and return the variables of segmentation.html."""
    intervals, slices = options.intervals(result), options.slices(result)
    classes = class_figures(result, intervals)
    excluded = result.protocol.get("exclude") or ()
    has_confusion = isinstance(result, PanopticResult) or result._counts.has_confusion

    table = result.image_table()
    worst = table.take(largest(errors_by_image(table), WORST_IMAGES)).rows()
    read = read_maps(result, [row["image_id"] for row in worst], maps)
    painter = MapPainter([result], options.photos)
    metric = next(iter(result.metrics))
    cards = [
        painter.errors_card(row, scored, f"{metric} {row[metric]:.3f}", describe_errors(row))
        for row, scored in zip(worst, read.maps, strict=True)
    ]
    return {
        **shared_content(result, intervals, slices),
        "sentences": [
            describe_headline(result, intervals),
            _describe_totals(result),
            describe_weakest_classes(classes, excluded),
            _describe_largest_confusion(result) if has_confusion else None,
            describe_slices(result, slices),
        ],
        "task": task_name(result),
        "meanings": _MEANINGS,
        "class_metric": classes.metric,
        "unit": classes.unit,
        "classes": [row for row in classes.rows if not np.isnan(row[classes.metric])],
        "excluded": excluded,
        "plots": {
            "classes": as_svg(plot_class_ap(result, intervals)),
            "confusion": as_svg(plot_confusion_matrix(result)) if has_confusion else None,
        },
        "worst": Gallery("", cards, "full"),
        "maps_note": read.note,
    }


def task_name(result: Segmentation) -> str:
    """Name the kind of segmentation, for the line under the title."""
    if isinstance(result, MeanIoUResult):
        return "Semantic segmentation"
    return f"Panoptic segmentation{' (boundary PQ)' if 'dilation_ratio' in result.protocol else ''}"


def errors_by_image(table: ColumnTable) -> Array:
    """Count the wrong pixels, or the false and missed segments, of each row of `image_table`."""
    return table["wrong_pixels"] if "wrong_pixels" in table else table["fp"] + table["fn"]


def largest(values: Array, limit: int) -> Array:
    """Return the indices of the largest values above zero, the largest first."""
    order = np.argsort(-values, kind="stable")[:limit]
    return order[values[order] > 0]


def describe_errors(row: Row) -> str:
    """Count the errors of a row of `image_table` in words."""
    if "wrong_pixels" in row:
        share = row["wrong_pixels"] / row["pixels"]
        return f"{percent(share)} of {counted(row['pixels'], 'pixel')} wrong"
    return f"{counted(row['tp'], 'segment')} matched, {row['fn']:,} missed, {row['fp']:,} false"


def read_maps(result: Segmentation, image_ids: Sequence[Hashable], given: Maps | None) -> MapsRead:
    """Read some images again, from the result's files or from the arrays that were given."""
    nothing = [None] * len(image_ids)
    if given is not None:
        try:
            scored = result._read_maps(image_ids, **_checked_maps(result, given))
        except LookupError as error:
            raise InputError(f"maps must hold every image that was scored: {error!r}") from None
    elif result._files is None:
        return MapsRead(nothing, "a result from arrays does not keep them. Give them as maps")
    else:
        try:
            scored = result._read_maps(image_ids)
        except (InputError, OSError) as error:
            warn(f"the report lacks its pictures: {error}")
            return MapsRead(nothing, "the label files are gone or have changed")
    try:
        for each in scored:
            as_plane(each.truth, "target")
    except InputError:
        return MapsRead(nothing, "the maps are not two-dimensional")
    return MapsRead(scored)


def _checked_maps(result: Segmentation, given: Maps) -> Maps:
    names = _SEMANTIC_MAPS if isinstance(result, MeanIoUResult) else _PANOPTIC_MAPS
    if not isinstance(given, Mapping) or given.keys() != set(names):
        got = list(given) if isinstance(given, Mapping) else type(given).__name__
        raise InputError(f"maps must be a dict with the keys {', '.join(names)}, got {got}")
    return given


def _describe_totals(result: Segmentation) -> str | None:
    if np.isnan(float(result)):
        return None
    if isinstance(result, MeanIoUResult):
        share = percent(result.metrics["pixel_accuracy"])
        return f"The model gives {share} of the pixels the right class."
    tp, fp, fn = (sum(row[key] for row in result.per_class) for key in ("tp", "fp", "fn"))
    return (
        f"The model finds {tp:,} of the {counted(tp + fn, 'true segment')}, and predicts "
        f"{counted(fp, 'false one') if fp else 'no false ones'}."
    )


def _describe_largest_confusion(result: Segmentation) -> str | None:
    unit = "pixel" if isinstance(result, MeanIoUResult) else "segment"
    for row in confusion_of(result).confusions(1):
        return (
            f"The largest confusion is {row['true']} taken for {row['predicted']}, on "
            f"{counted(row['count'], unit)}."
        )
    return None
