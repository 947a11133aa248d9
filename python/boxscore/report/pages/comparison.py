"""The page of two models: what moved, and where one is right and the other wrong."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boxscore.detection.analysis.match_status import ScoreThreshold
from boxscore.detection.result import DetectionResult
from boxscore.report.pages.detection import Threshold
from boxscore.report.pages.rendering import as_svg
from boxscore.report.pages.segmentation import (
    Maps,
    Segmentation,
    describe_errors,
    errors_by_image,
    largest,
    read_maps,
    task_name,
)
from boxscore.report.pages.shared import CLASSES_NAMED, counted, joined, slice_names
from boxscore.report.pictures.cards import Gallery
from boxscore.report.pictures.disagreements import Detector, found_by_one
from boxscore.report.pictures.label_maps import MapPainter
from boxscore.report.pictures.photos import PhotoFolder
from boxscore.report.plots.classes import plot_comparison
from boxscore.resampling.comparison import Comparison

CHANGED_IMAGES = 4
"""The images shown in each direction, for segmentation."""


def comparison_content(comparison: Comparison) -> dict[str, Any]:
    """Return the variables of comparison.html that do not depend on the kind of result."""
    return {
        "comparison": comparison,
        "protocol": {
            **comparison.protocol["evaluation"],
            **comparison.protocol,
            "evaluation": None,
        },
        "sentences": [
            _describe_verdict(comparison),
            _describe_slices(comparison),
            _describe_classes(comparison),
        ],
        "plots": {"classes": as_svg(plot_comparison(comparison))},
    }


def detector_content(
    a: DetectionResult,
    b: DetectionResult,
    photos: PhotoFolder | None,
    score_thresholds: Sequence[ScoreThreshold | None],
) -> dict[str, Any]:
    """Return the variables that show the objects which only one of two detectors finds."""
    thresholds = list(map(Threshold.choose, (a, b), score_thresholds))
    first = Detector.of("A", a, thresholds[0].value, photos)
    second = Detector.of("B", b, thresholds[1].value, photos)
    lost = np.count_nonzero(first.is_found & ~second.is_found)
    gained = np.count_nonzero(second.is_found & ~first.is_found)
    where = (
        "the deployed thresholds" if thresholds[0].is_deployed else "their thresholds of best F1"
    )
    return {
        "task": f"{a.protocol['name']} {a.protocol['iou_type']}",
        "thresholds": thresholds,
        "change": (
            f"At {where}, B finds {counted(int(gained), 'object')} that A misses, and misses "
            f"{lost:,} that A finds."
            if gained or lost
            else f"At {where}, both models find the same objects."
        ),
        "changes": [found_by_one(first, second), found_by_one(second, first)],
    }


def segmenter_content(
    a: Segmentation, b: Segmentation, photos: PhotoFolder | None, maps: Sequence[Maps | None]
) -> dict[str, Any]:
    """Return the variables that show the images on which two segmentations differ most."""
    table_a, table_b = a.image_table(), b.image_table()
    more_errors = errors_by_image(table_b) - errors_by_image(table_a)
    worse, better = largest(more_errors, CHANGED_IMAGES), largest(-more_errors, CHANGED_IMAGES)
    chosen = np.concatenate([worse, better])
    rows_a, rows_b = table_a.take(chosen).rows(), table_b.take(chosen).rows()
    image_ids = [row["image_id"] for row in rows_a]
    read_a, read_b = read_maps(a, image_ids, maps[0]), read_maps(b, image_ids, maps[1])

    painter = MapPainter([a, b], photos)
    metric = next(iter(a.metrics))
    cards = [
        painter.change_card(
            row_a,
            maps_a,
            maps_b,
            f"A: {describe_errors(row_a)}. B: {describe_errors(row_b)}.",
            f"{metric} goes from {row_a[metric]:.3f} to {row_b[metric]:.3f}.",
        )
        for row_a, row_b, maps_a, maps_b in zip(
            rows_a, rows_b, read_a.maps, read_b.maps, strict=True
        )
    ]
    return {
        "task": task_name(a),
        "thresholds": None,
        "change": (
            f"B makes fewer errors than A in {counted(int(np.sum(more_errors < 0)), 'image')}, and "
            f"more in {np.sum(more_errors > 0):,}."
            if more_errors.any()
            else "Both models make the same number of errors in each image."
        ),
        "changes": [
            Gallery("Where B adds the most errors", cards[: len(worse)], "full"),
            Gallery("Where B removes the most errors", cards[len(worse) :], "full"),
        ],
        "maps_note": read_a.note or read_b.note,
    }


def distinct_names(a: Path, b: Path) -> tuple[str, str]:
    """Name two files, each with the folder that tells them apart if their names are equal."""
    for part_a, part_b in zip(reversed(a.parts), reversed(b.parts), strict=False):
        if part_a != part_b and a.name == b.name:
            return f"{part_a}/{a.name}", f"{part_b}/{b.name}"
    return a.name, b.name


def _describe_verdict(comparison: Comparison) -> str:
    name, figure = comparison.headline, comparison.metrics[comparison.headline]
    if math.isnan(figure.low):
        return comparison.statement
    if figure.beyond_noise:
        verdict = f"B is {'better' if figure.difference > 0 else 'worse'} than A, beyond the noise"
    else:
        verdict = "These images do not show that either model is better"
    return (
        f"{verdict}: {name} goes from {figure.a:.4f} to {figure.b:.4f}, and the "
        f"{100 * comparison.protocol['level']:g}% interval of the difference runs from "
        f"{figure.low:+.4f} to {figure.high:+.4f}."
    )


def _describe_slices(comparison: Comparison) -> str | None:
    """Name the slices on which B is worse, as the page's table names them."""
    rows = comparison.per_slice
    tested = sum(not math.isnan(row["low"]) for row in rows)
    if not tested:
        return "No slice has enough images to tell the models apart." if rows else None
    name_of = dict(zip((row["slice"] for row in rows), slice_names(rows), strict=True))
    worse = [f"“{name_of[label]}”" for label in comparison.worse_slices]
    return (
        f"B's {comparison.headline} is worse beyond the noise on "
        f"{_some_of(worse, counted(tested, 'slice'), tested < len(rows))}."
    )


def _describe_classes(comparison: Comparison) -> str | None:
    rows = comparison.per_class
    tested = [row for row in rows if not math.isnan(row["low"])]
    if len(rows) < 2 or not tested:
        return None
    moved = [f"{row['name']} ({row['difference']:+.3f})" for row in tested if row["beyond_noise"]]
    classes = counted(len(tested), "class", "classes")
    sentence = (
        f"{comparison.class_metric} moved beyond the noise in "
        f"{_some_of(moved, classes, len(tested) < len(rows))}."
    )
    # With slices, the intervals already allow for the number of tests.
    by_chance = (
        0 if comparison.per_slice else round((1 - comparison.protocol["level"]) * len(tested))
    )
    if moved and by_chance:
        sentence += f" Chance alone would move about {by_chance:,}."
    return sentence


def _some_of(names: Sequence[str], tested: str, has_untested: bool) -> str:
    """Write, for instance, "2 of 9 classes: cat and dog"."""
    share = f"{len(names) or 'none'} of {tested}{' with enough images' if has_untested else ''}"
    if not names:
        return share
    separator = ", among them" if len(names) > CLASSES_NAMED else ":"
    return f"{share}{separator} {joined(names[:CLASSES_NAMED])}"
