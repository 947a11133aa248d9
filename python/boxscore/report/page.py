"""The HTML report: one file, which needs no network."""

import io
import math
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike, write_whole
from boxscore._utils.tables import printable
from boxscore.detection.analysis.breakdown import MEANINGS
from boxscore.detection.analysis.resampling import MIN_IMAGES
from boxscore.detection.analysis.verdicts import conditions
from boxscore.detection.result import DetectionResult
from boxscore.report.detection import (
    plot_class_ap,
    plot_confusion_matrix,
    plot_errors,
    plot_pr_curves,
)
from boxscore.report.gallery import gallery
from boxscore.report.photos import PhotoFolder, data_url
from boxscore.report.reliability import plot_reliability
from boxscore.resampling.groups import DEFAULT_GROUPS
from boxscore.resampling.intervals import Resampling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SAVING = threading.Lock()  # matplotlib's settings and Python's warning filters are global


def write_report(
    result: DetectionResult,
    path: PathLike,
    *,
    image_folder: PathLike | None = None,
    title: str | None = None,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
) -> None:
    """Write a page with a result's figures, error bars, plots, classes and worst failures.

    Args:
        result: What `evaluate` returned.
        path: The file to write.
        image_folder: Holds the photos, under the ground truth's `file_name`s. The failures are
            drawn on them, so small copies become part of the page.
        title: The heading; by default the name of the detections' file.
        resamples, seed, level: As in `result.intervals`.
    """
    if not isinstance(result, DetectionResult):
        raise InputError(f"result must be a result of evaluate, got {type(result).__name__}")
    resampling = Resampling.checked(resamples, seed, level)
    template, evaluation = _template(), result.evaluation
    photos = None if image_folder is None else PhotoFolder(image_folder, evaluation)
    with write_whole(path) as stream:
        content = _content(result, resampling, photos)
        # Only the files' own names: the page may be sent to others.
        truth, detections = (
            Path(side.source).name
            for side in (evaluation.data.objects.dataset, evaluation.data.detections.dataset)
        )
        page = template.render(title=title or detections, truth=truth, **content)
        stream.write(page.encode())


def _content(
    result: DetectionResult, resampling: Resampling, photos: PhotoFolder | None
) -> dict[str, Any]:
    has_intervals = result.protocol["images"] >= MIN_IMAGES
    intervals = result.intervals(*resampling) if has_intervals else None
    point = result.operating_points("best")
    threshold = point.protocol["score_threshold"]
    threshold = threshold if math.isfinite(threshold) else None
    errors = result.errors()
    try:
        reliability = _as_svg(plot_reliability(result.calibration()))
    except InputError:  # the scores are not probabilities
        reliability = None
    classes = result.per_class if intervals is None else intervals.beside(result.per_class)
    by_class = zip(classes, result.operating_points().per_class, strict=True)
    return {
        "protocol": result.protocol,
        "summary": result._tables()[0],
        "intervals": intervals,
        "least_images": MIN_IMAGES,
        "errors": errors,
        "meanings": MEANINGS,
        "point": point.metrics,
        "threshold": threshold,
        "overlap": conditions(errors.protocol),
        "classes": [
            {**best, **row} for row, best in by_class if row["objects"] or row["detections"]
        ],
        "plots": {
            "errors": _as_svg(plot_errors(errors)),
            "curves": _as_svg(plot_pr_curves(result)),
            "classes": _as_svg(plot_class_ap(result, intervals)),
            "confusion": _as_svg(
                plot_confusion_matrix(result.confusion_matrix(score_threshold=threshold))
            ),
            "reliability": reliability,
        },
        "gallery": gallery(result.evaluation, result.errors(score_threshold=threshold), photos),
        "has_photos": photos is not None,
    }


def _template() -> Any:
    jinja = import_extra("jinja2", "report")
    import_extra("matplotlib", "report")  # so that its absence is known before the work is done
    environment = jinja.Environment(
        loader=jinja.PackageLoader("boxscore.report"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda value: printable(str(value))
    environment.tests["known"] = lambda value: value is not None and math.isfinite(value)
    return environment.get_template("report.html")


def _as_svg(figure: "Figure") -> str:
    """A data URL. Text is left to the browser, which has fonts for more scripts than matplotlib."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "boxscore"}
    drawing = io.BytesIO()
    with (
        _SAVING,
        import_extra("matplotlib", "report").rc_context(settings),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(
            drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return data_url("image/svg+xml", drawing.getvalue())
