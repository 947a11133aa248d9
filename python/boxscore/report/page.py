"""The HTML report: one file, which needs no network."""

import io
import math
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike, write_whole
from boxscore._utils.tables import format_exactly, printable
from boxscore.detection.analysis.breakdown import MEANINGS
from boxscore.detection.analysis.resampling import MIN_IMAGES, DetectionIntervals
from boxscore.detection.result import DetectionResult, summary_table
from boxscore.report.detection import (
    plot_class_ap,
    plot_confusion_matrix,
    plot_errors,
    plot_pr_curves,
)
from boxscore.report.gallery import gallery
from boxscore.report.photos import PhotoFolder, data_url
from boxscore.report.reliability import plot_reliability
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Resampling

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure

_SAVING = threading.Lock()  # matplotlib's settings and Python's warning filters are global.


def write_report(
    result: DetectionResult,
    path: PathLike,
    *,
    image_folder: PathLike | None = None,
    title: str | None = None,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
    groups: str | GroupLabels | None = None,
) -> None:
    """Write a page with a result's figures, error bars, plots, classes and worst failures.

    Args:
        result: What `evaluate` returned.
        path: The file to write.
        image_folder: Holds the photos, under the ground truth's `file_name`s. The failures are
            drawn on them, so small copies become part of the page.
        title: The heading; by default the name of the detections' file.
        resamples, seed, level, groups: As in `result.intervals`.

    Raises:
        InputError: `result` is not a result of `evaluate`, `image_folder` is not a folder, or an
            option is out of range.
        MissingExtraError: The `report` extra is not installed.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> write_report(evaluate(truth, [{**truth[0], "score": 0.9}]), "report.html", title="Run 7")
    """
    if not isinstance(result, DetectionResult):
        raise InputError(f"result must be a result of evaluate, got {type(result).__name__}")
    resampling = Resampling.checked(resamples, seed, level)
    template = _load_template()
    photos = None if image_folder is None else PhotoFolder(image_folder, result.evaluation)

    # The page may be sent to others, so it names the input files without their folders.
    data = result.evaluation.data
    truth_name = Path(data.objects.dataset.source).name
    title = title or Path(data.detections.dataset.source).name

    with write_whole(path) as stream:
        has_intervals = result.protocol["images"] >= MIN_IMAGES
        intervals = result.intervals(*resampling, groups=groups) if has_intervals else None
        page = template.render(title=title, truth=truth_name, **_content(result, intervals, photos))
        stream.write(page.encode())


def _content(
    result: DetectionResult, intervals: DetectionIntervals | None, photos: PhotoFolder | None
) -> dict[str, Any]:
    """Run the analyses, and return the variables of the template."""
    best = result.operating_points("best")
    has_threshold = best.metrics["tp"] > 0  # Otherwise the best is to keep nothing.
    threshold = best.protocol["score_threshold"] if has_threshold else None
    errors = result.errors()
    kept_errors = result.errors(score_threshold=threshold)
    confusion = result.confusion_matrix(score_threshold=threshold)
    return {
        "protocol": result.protocol,
        "summary": summary_table(result),
        "intervals": intervals,
        "min_images": MIN_IMAGES,
        "errors": errors,
        "kept_errors": kept_errors,
        "meanings": MEANINGS,
        "best": best.metrics if has_threshold else None,
        "kept": kept_errors.conditions,
        "classes": _class_rows(result, intervals),
        "plots": {
            "errors": _as_svg(plot_errors(errors)),
            "curves": _as_svg(plot_pr_curves(result)),
            "classes": _as_svg(plot_class_ap(result, intervals)),
            "confusion": _as_svg(plot_confusion_matrix(confusion)),
            "reliability": _reliability_plot(result, kept_errors.conditions.scores),
        },
        "gallery": gallery(result.evaluation, kept_errors, photos),
        "has_photos": photos is not None,
    }


def _class_rows(
    result: DetectionResult, intervals: DetectionIntervals | None
) -> list[dict[str, Any]]:
    """Join AP and the best operating point, for each class that has objects or detections."""
    classes = result.per_class if intervals is None else intervals.beside(result.per_class)
    points = result.operating_points()
    rows = []
    for row, point, rounded in zip(
        classes, points.per_class, points.rounded_thresholds, strict=True
    ):
        if row["objects"] or row["detections"]:
            rows.append({**point, **row, "score_threshold": rounded})
    return rows


def _reliability_plot(result: DetectionResult, scores: str) -> str | None:
    """Draw the calibration at the threshold of best F1, unless the scores are not probabilities."""
    try:
        calibration = result.calibration(score_threshold="best")
    except InputError:
        return None
    return _as_svg(plot_reliability(calibration, titles=[f"Reliability of {scores}"]))


def _load_template() -> "Template":
    jinja = import_extra("jinja2", "report")
    import_extra("matplotlib", "report")  # Its absence should be known before the work is done.
    environment = jinja.Environment(
        loader=jinja.PackageLoader("boxscore.report"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda value: printable(str(value))
    environment.filters["exactly"] = format_exactly
    environment.tests["known"] = lambda value: value is not None and math.isfinite(value)
    return environment.get_template("report.html")


def _as_svg(figure: "Figure") -> str:
    """Return a figure as a data URL.

    Text is left to the browser, which has fonts for more scripts than matplotlib has.
    """
    matplotlib = import_extra("matplotlib", "report")
    settings = {"svg.fonttype": "none", "svg.hashsalt": "boxscore"}
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    drawing = io.BytesIO()
    with _SAVING, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(drawing, format="svg", metadata=no_metadata)
    return data_url("image/svg+xml", drawing.getvalue())
