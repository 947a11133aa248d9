"""The HTML report: one file, which needs no network."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, write_whole
from boxscore.detection.analysis.match_status import ScoreThreshold
from boxscore.detection.analysis.thresholds import as_score_threshold
from boxscore.detection.result import DetectionResult
from boxscore.report.pages.comparison import (
    comparison_content,
    detector_content,
    distinct_names,
    segmenter_content,
)
from boxscore.report.pages.detection import detection_content
from boxscore.report.pages.rendering import load_templates
from boxscore.report.pages.segmentation import Maps, segmentation_content
from boxscore.report.pages.shared import Options, inputs_of
from boxscore.report.pictures.photos import PhotoFolder
from boxscore.resampling.comparison import Comparison
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.results import ImageSetResult
from boxscore.resampling.slice_choice import SliceBy
from boxscore.segmentation import MeanIoUResult, PanopticResult


def write_report(
    result: ImageSetResult | Comparison,
    path: PathLike,
    *,
    image_folder: PathLike | None = None,
    photos: bool = True,
    title: str | None = None,
    names: tuple[PathLike, PathLike] | None = None,
    score_threshold: ScoreThreshold | tuple[ScoreThreshold, ScoreThreshold] | None = None,
    by: SliceBy | None = None,
    maps: Maps | tuple[Maps, Maps] | None = None,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
    groups: str | GroupLabels | None = None,
) -> None:
    """Write a page with a summary, figures with error bars, plots, and the worst failures.

    Args:
        result: A result of detection, mIoU or panoptic quality, or a comparison of two.
        path: The file to write.
        image_folder: Holds the photos. The failures are drawn on them, so small copies become part
            of the page. By default it is the folder of a YOLO dataset's images.
        photos: Whether the page may hold photos.
        title: The heading; by default the name of the predictions' file.
        names: For a comparison, the names of A and B; by default those of their predictions'
            files. Of a path, the page shows only as much as tells the two apart.
        score_threshold: The threshold at which a detector is deployed; by default that of best F1.
            It is a number, or a dict of numbers by class id or name. For a comparison it may be a
            pair, of A's and B's.
        by: The slices to show, as in `result.slices`; by default by folder or number of objects.
        maps: The arrays from which a segmentation was scored, to draw its worst images. It is a
            dict of `pred` and `target`, and for panoptic quality also `pred_segments` and
            `target_segments`, each indexed by image. A comparison takes a pair of such dicts.
        resamples, seed, level, groups: As in `result.intervals`. A comparison is shown as it was
            made, so give these and `by` to `compare`.

    Raises:
        InputError: `result` is none of those, `image_folder` is not a folder, or an option is out
            of range or does not apply to the result.
        MissingExtraError: The `report` extra is not installed.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> write_report(evaluate(truth, [{**truth[0], "score": 0.9}]), "report.html", title="Run 7")
    """
    results = [result.a, result.b] if isinstance(result, Comparison) else [result]
    thresholds = _for_each(score_threshold, len(results), "score_threshold")
    maps_of_each = _for_each(maps, len(results), "maps")
    _check_options_apply(results[0], thresholds, maps)
    if names is not None and not isinstance(result, Comparison):
        raise InputError("names applies only to a comparison; give title")
    resampling = Resampling.checked(resamples, seed, level)
    templates = load_templates()
    folder = _photo_folder(results[0], image_folder) if photos else None
    options = Options(folder, resampling, groups, by)

    with write_whole(path) as stream:
        if isinstance(result, Comparison):
            template, content = _comparison_page(result, options, names, thresholds, maps_of_each)
        else:
            template, content = _result_page(result, options, thresholds[0], maps_of_each[0])
        content |= {
            "title": title or content["title"],
            "truth": inputs_of(results[0]).truth.name,
            "has_photos": folder is not None,
        }
        if folder is not None:
            folder.warn_of_errors()
        stream.write(templates.get_template(template).render(content).encode())


def _result_page(
    result: Any, options: Options, threshold: ScoreThreshold | None, maps: Maps | None
) -> tuple[str, dict[str, Any]]:
    """Return the name of a result's template, and its variables."""
    title = {"title": inputs_of(result).predictions.name}
    if isinstance(result, DetectionResult):
        return "detection.html", title | detection_content(result, options, threshold)
    return "segmentation.html", title | segmentation_content(result, options, maps)


def _comparison_page(
    comparison: Comparison,
    options: Options,
    paths: Sequence[PathLike] | None,
    thresholds: Sequence[ScoreThreshold | None],
    maps: Sequence[Maps | None],
) -> tuple[str, dict[str, Any]]:
    """Do the same for a comparison."""
    if options.by is not None or options.groups is not None:
        raise InputError("a comparison is shown as it was made, so give by and groups to compare")
    a: Any = comparison.a
    b: Any = comparison.b
    paths = paths or (inputs_of(a).predictions, inputs_of(b).predictions)
    names = distinct_names(*map(Path, _for_each(paths, 2, "names")))
    content = comparison_content(comparison)
    if isinstance(a, DetectionResult):
        content |= detector_content(a, b, options.photos, thresholds)
    else:
        content |= segmenter_content(a, b, options.photos, maps)
    title = "B against A" if names[0] == names[1] else f"{names[1]} against {names[0]}"
    return "comparison.html", content | {"title": title, "names": names}


def _for_each(value: Any, models: int, name: str) -> Sequence[Any]:
    """Return an option's value for each model. Two models may share one, or have a pair."""
    if models == 1 or not isinstance(value, tuple | list):
        return [value] * models
    if len(value) != models or any(each is None for each in value):
        raise InputError(f"{name} must be one value or a pair, for A and for B")
    return value


def _check_options_apply(result: object, thresholds: Sequence[Any], maps: object) -> None:
    if isinstance(result, DetectionResult):
        if maps is not None:
            raise InputError("maps applies only to segmentation")
        for threshold in thresholds:
            if threshold is not None and not isinstance(threshold, Mapping):
                as_score_threshold(threshold)
    elif not isinstance(result, MeanIoUResult | PanopticResult):
        raise InputError(
            "result must be one of detection, mIoU or panoptic quality, or a comparison, got "
            f"{type(result).__name__}"
        )
    elif thresholds[0] is not None:
        raise InputError("score_threshold applies only to detection")


def _photo_folder(result: ImageSetResult, given: PathLike | None) -> PhotoFolder | None:
    """Take the given folder, or else that in which the ground truth's reader found its images."""
    if given is not None:
        return PhotoFolder(given)
    if not isinstance(result, DetectionResult):
        return None
    found = result.evaluation.data.objects.dataset.image_folder
    if found is None or not os.path.isdir(found):
        return None
    return PhotoFolder(found, follow_links=True)  # The reader took what they lead to as its images.
