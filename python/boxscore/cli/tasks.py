"""Scoring the inputs of `compare`, which may be of detection, mIoU or panoptic quality."""

import argparse
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError, warn
from boxscore._utils.result_files import is_result_file
from boxscore.cli.options import formats as format_options
from boxscore.cli.options import segmentation as segmentation_options
from boxscore.cli.options.detection import add_scoring_options, score
from boxscore.loading import describe_mistaken_file, load_result
from boxscore.resampling.results import ImageSetResult


class _Task(NamedTuple):
    add_options: Callable[[argparse.ArgumentParser], None]
    score: Callable[..., Sequence[ImageSetResult]]
    """Takes the parsed options, the path of the ground truth, and those of the predictions."""


_TASKS = {
    "detection": _Task(add_scoring_options, score),
    "miou": _Task(segmentation_options.add_semantic_options, segmentation_options.score_semantic),
    "panoptic": _Task(
        segmentation_options.add_panoptic_options, segmentation_options.score_panoptic
    ),
}


def add_task_options(parser: argparse.ArgumentParser) -> None:
    """Add --task, and the options of every task. A few belong to several, and are added once."""
    parser.add_argument("--task", choices=_TASKS, help="what the inputs are; default: recognized")
    parser.conflict_handler = "resolve"
    for task in _TASKS.values():
        task.add_options(parser)
    parser.epilog = "--boundary also applies to label maps, and --dilation-ratio to every task."


def files_in_options(arguments: argparse.Namespace) -> list[str | None]:
    """Return the values that may be input files, which no output may overwrite."""
    return [
        *format_options.files_in_options(arguments),
        *segmentation_options.files_in_options(arguments),
    ]


def load_or_score(
    arguments: argparse.Namespace, truth: str | None, paths: Sequence[str]
) -> list[ImageSetResult]:
    """Return a result for each path, which holds a saved result or else predictions for `truth`."""
    if truth is not None and is_result_file(truth):
        raise InputError(
            f"{truth}: is a saved result, but the first of three paths must be the ground truth. "
            "Give TRUTH A B, or only two saved results"
        )
    to_score = [path for path in paths if not is_result_file(path)]
    for path in to_score:
        if cause := describe_mistaken_file(path):
            raise InputError(f"{path}: {cause}")
    if truth is None and to_score and os.path.exists(to_score[0]):
        raise InputError(
            f"{to_score[0]}: not a result that --save wrote. To compare predictions, give the "
            "ground truth first"
        )
    if truth is None or not to_score:
        _check_options_apply(arguments, {}, "saved results, which have been scored already")
        if truth is not None:
            warn(f"{truth}: is not read, because both results were saved with their ground truth")
        return [load_result(path) for path in paths]

    name = arguments.task or segmentation_options.recognize_task(truth, to_score[0]) or "detection"
    task = _TASKS[name]
    _check_options_apply(arguments, _defaults(task), f"the task {name}. --task chooses another")
    scored = dict(zip(to_score, task.score(arguments, truth, *to_score), strict=True))
    return [scored[path] if path in scored else load_result(path) for path in paths]


def _check_options_apply(arguments: argparse.Namespace, usable: dict[str, Any], what: str) -> None:
    """Raise an InputError for an option that was given, but would have no effect."""
    if arguments.report is not None:  # Any page can show photos.
        usable = {**usable, "image_folder": None}
    for task in _TASKS.values():
        for name, default in _defaults(task).items():
            if name not in usable and getattr(arguments, name) != default:
                raise InputError(f"--{name.replace('_', '-')} does not apply to {what}")


def _defaults(task: _Task) -> dict[str, Any]:
    """Return the default of each of a task's options."""
    parser = argparse.ArgumentParser()
    task.add_options(parser)
    return vars(parser.parse_args([]))
