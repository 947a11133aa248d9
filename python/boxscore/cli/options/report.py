"""The option --report, and those that shape the page."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import InputError
from boxscore.cli.options.resampling import resampling

if TYPE_CHECKING:
    from boxscore.resampling.comparison import Comparison
    from boxscore.resampling.results import ImageSetResult


def add_report_options(parser: argparse.ArgumentParser, *, for_detection: bool) -> None:
    """Add the options. A command that reads detections has --image-folder among its formats."""
    add = parser.add_argument_group("report").add_argument
    add("--report", metavar="FILE", help="also write an HTML page with plots and failures")
    if for_detection:
        add(
            "--score-threshold",
            type=score_thresholds,
            metavar="S",
            help="the deployed threshold, at which the page shows errors (default: that of best "
            "F1); by class, as cat=0.4,dog=0.25; compare also takes A's and B's, as 0.4,0.25",
        )
        add("--no-photos", action="store_true", help="keep a dataset's photos out of the page")
    else:
        add("--image-folder", metavar="FOLDER", help="the photos, named as the label files are")
        parser.set_defaults(score_threshold=None, no_photos=False, truth_image_folder=None)


def check_report_options(arguments: argparse.Namespace) -> None:
    """Check the options before any work is done."""
    folder = _image_folder(arguments)
    if arguments.report is None:
        if arguments.score_threshold is not None:
            raise InputError("--score-threshold applies only to --report; AP is over all scores")
    elif folder is not None and not os.path.isdir(folder):
        raise InputError(f"{folder}: the image folder is not a folder")


def write_result_report(arguments: argparse.Namespace, result: "ImageSetResult") -> None:
    """Write the page of one result, if --report asks for it."""
    if arguments.report is not None:
        options = resampling(arguments)._asdict()
        _write(arguments, result, by=arguments.slice_by, groups=arguments.groups, **options)


def write_comparison_report(
    arguments: argparse.Namespace, comparison: "Comparison", path_a: str, path_b: str
) -> None:
    """Write the page of two models, if --report asks for it."""
    if arguments.report is not None:
        _write(arguments, comparison, names=(path_a, path_b))


def score_thresholds(text: str) -> float | tuple[float, ...] | dict[str, float]:
    """Read one number, or with commas between them several numbers or several CLASS=NUMBER."""
    items = text.split(",")
    if "=" in text:
        pairs = (item.rsplit("=", 1) for item in items)
        return {name.strip(): float(number) for name, number in pairs}
    return tuple(map(float, items)) if len(items) > 1 else float(text)


def _write(
    arguments: argparse.Namespace, result: "ImageSetResult | Comparison", **options: Any
) -> None:
    from boxscore.report import write_report  # Only this option needs the report package.

    write_report(
        result,
        arguments.report,
        image_folder=_image_folder(arguments),
        photos=not arguments.no_photos,
        score_threshold=arguments.score_threshold,
        **options,
    )


def _image_folder(arguments: argparse.Namespace) -> str | None:
    return arguments.truth_image_folder or arguments.image_folder
