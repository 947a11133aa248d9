"""What several kinds of page have in common: intervals, slices and the opening sentences."""

import math
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError
from boxscore.detection.result import DetectionResult
from boxscore.report.pictures.cards import Row, is_full_path
from boxscore.report.pictures.photos import PhotoFolder
from boxscore.report.plots.classes import ClassFigures, min_images
from boxscore.resampling.groups import GroupLabels
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.resampling.results import ImageSetResult
from boxscore.resampling.slice_choice import SliceBy
from boxscore.resampling.slices import Slices
from boxscore.segmentation import MeanIoUResult, PanopticResult

CLASSES_NAMED = 3
MIN_IMAGES_TO_SLICE, MAX_DEFAULT_SLICES = 10, 12
"""When a page has slices that nobody asked for."""


class Options(NamedTuple):
    """The options of `write_report` that the page of any one result uses."""

    photos: PhotoFolder | None
    resampling: Resampling
    groups: str | GroupLabels | None
    by: SliceBy | None

    def intervals(self, result: ImageSetResult) -> Intervals | None:
        """Compute the intervals, if there are enough images."""
        if result.protocol["images"] < min_images(result):
            return None
        return result.intervals(*self.resampling, groups=self.groups)

    def slices(self, result: ImageSetResult) -> Slices[Any] | None:
        """Slice as asked, or else in the first built-in way that gives a few slices."""
        options = {"groups": self.groups, **self.resampling._asdict()}
        if self.by is not None:
            return result.slices(self.by, **options)
        if result.protocol["images"] >= MIN_IMAGES_TO_SLICE:
            for by in "folder", "objects":
                with suppress(InputError):  # The result lacks what these slices need.
                    slices = result.slices(by, **options)
                    if 2 <= len(slices) <= MAX_DEFAULT_SLICES:
                        return slices
        return None


class Inputs(NamedTuple):
    """Where a result's ground truth and predictions came from."""

    truth: Path
    predictions: Path


def inputs_of(result: ImageSetResult) -> Inputs:
    """Look up a result's files. The page may be sent to others, so it shows only their names."""
    if isinstance(result, DetectionResult):
        data = result.evaluation.data
        return Inputs(*(Path(os.path.abspath(records.dataset.source)) for records in data.both))
    if isinstance(result, MeanIoUResult) and result._files is not None:
        return Inputs(Path(result._files.truth.folder), Path(result._files.pred.folder))
    if isinstance(result, PanopticResult) and result._files is not None:
        return Inputs(Path(result._files.truth_json), Path(result._files.pred_json))
    return Inputs(Path("ground truth"), Path("predictions"))


def shared_content(
    result: ImageSetResult, intervals: Intervals | None, slices: Slices[Any] | None
) -> dict[str, Any]:
    """Return the variables that the page of any one result has."""
    return {
        "protocol": result.protocol,
        "metrics": result.metrics,
        "intervals": intervals,
        "min_images": min_images(result),
        "slices": slices,
        "slice_counts": result._count_names,
    }


def describe_headline(result: ImageSetResult, intervals: Intervals | None) -> str:
    """Say what the headline figure is, and how sure."""
    name, value = next(iter(result.metrics.items()))
    if math.isnan(value):
        return f"{name} is undefined, since the ground truth holds nothing to find."
    sentence = f"{name} is {value:.3f} on {counted(result.protocol['images'], 'image')}"
    if intervals is None or math.isnan(intervals[name].low):
        return f"{sentence}. That is too little data to say how far it may be off."
    _, low, high = intervals[name]
    level = 100 * intervals.protocol["level"]
    return f"{sentence}, with a {level:g}% interval from {low:.3f} to {high:.3f}."


def describe_weakest_classes(classes: ClassFigures, excluded: Collection[int] = ()) -> str | None:
    """Name the classes with the lowest figures, if possible among those that have an interval."""
    present = [row for row in classes.commonest() if row["id"] not in excluded]
    measured = [row for row in present if not math.isnan(row["low"])]
    rows = sorted(measured if len(measured) > 1 else present, key=itemgetter(classes.metric))
    if len(rows) < 2 or rows[0][classes.metric] == rows[-1][classes.metric]:
        return None
    among = " among those with an interval" if len(rows) < len(present) else ""
    is_sure = rows[0]["high"] < rows[-1]["low"]
    caveat = "" if is_sure else ", though on too few images to be sure"
    lowest = rows[0][classes.metric]
    tied = [row["name"] for row in rows if row[classes.metric] == lowest]
    if len(tied) > CLASSES_NAMED:
        return (
            f"{len(tied):,} classes{among} share the lowest {classes.metric}, {lowest:.3f}"
            f"{caveat}. The commonest of them are {joined(tied[:CLASSES_NAMED])}."
        )
    weakest = rows[: max(len(tied), min(CLASSES_NAMED, len(rows) // 2))]
    names = joined([f"{row['name']} ({row[classes.metric]:.3f})" for row in weakest])
    noun, verb = ("class", "is") if len(weakest) == 1 else ("classes", "are")
    return f"The weakest {noun} by {classes.metric}{among} {verb} {names}{caveat}."


def describe_slices(result: ImageSetResult, slices: Slices[Any] | None) -> str | None:
    """Name the worst and the best of the slices that have an interval."""
    if slices is None:
        return None
    metric = next(iter(result.metrics))
    named = zip(slices.rows, slice_names(slices.rows), strict=True)
    rows = [{**row, "slice": name} for row, name in named if not math.isnan(row["low"])]
    rows.sort(key=itemgetter(metric))
    if len(rows) < 2 or rows[0][metric] == rows[-1][metric]:
        return None
    worst, best = rows[0], rows[-1]
    caveat = ", but their intervals overlap" if worst["high"] >= best["low"] else ""
    return (
        f"By {slices_title(slices.protocol['by'])}, {metric} runs from {worst[metric]:.3f} "
        f"on the slice “{worst['slice']}” to {best[metric]:.3f} on “{best['slice']}”{caveat}."
    )


def slices_title(by: str) -> str:
    """Say what slices were chosen by."""
    return "objects in the image" if by == "objects" else by


def slice_names(rows: Sequence[Row]) -> list[str]:
    """Name the slice of each row. Of full paths, only the end that tells them apart is shown."""
    names = [str(row["slice"]) for row in rows]
    paths = {name: PureWindowsPath(name).parts[1:] for name in names if is_full_path(name)}
    depth = 1
    while len({parts[-depth:] for parts in paths.values()}) < len(set(paths.values())):
        depth += 1
    return [f"…/{'/'.join(paths[name][-depth:])}" if name in paths else name for name in names]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, such as "1 image" or "5,000 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Write a share in percent. Only none and all are 0% and 100%."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def joined(words: Sequence[str]) -> str:
    """Write words as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
