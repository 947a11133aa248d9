"""Pointing to the right command, when panoptic files and others are taken for each other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from boxscore._utils.errors import InputError


@contextmanager
def suggesting_other_task(task: str, truth: str, pred: str) -> Iterator[None]:
    """Add the right command to an error in the block, if the inputs are not those of `task`."""
    try:
        yield
    except (InputError, NotADirectoryError) as error:
        advice = _advice(task, truth, pred)
        if advice is None:
            raise
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
        raise InputError(f"{advice}. As input for {task} they fail: {cause}") from None


def _advice(task: str, truth: str, pred: str) -> str | None:
    # Detection needs the modules of segmentation only after an error.
    from boxscore.cli.options.segmentation import recognize_task

    are_panoptic = recognize_task(truth, pred) == "panoptic"
    if are_panoptic and task != "panoptic":
        return "these seem to be panoptic files, which `boxscore panoptic` scores"
    if task == "panoptic" and not are_panoptic and all(map(os.path.isfile, (truth, pred))):
        return (
            "these files seem to have no segments_info. Instance masks are scored by "
            "`boxscore eval --iou-type segm`"
        )
    return None
