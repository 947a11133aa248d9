"""`load_result`: open a saved result of any kind."""

import math
import os
import re
from collections.abc import Mapping
from importlib import import_module

from boxscore._core import __version__
from boxscore._utils.errors import InputError, warn
from boxscore._utils.file_kinds import describe_kind
from boxscore._utils.files import HEAD_BYTES, PathLike
from boxscore._utils.result_files import open_result_file
from boxscore.resampling.results import ImageSetResult

_CLASSES = {
    "detection": ("boxscore.detection.result", "DetectionResult"),
    "mIoU": ("boxscore.segmentation", "MeanIoUResult"),
    "panoptic": ("boxscore.segmentation", "PanopticResult"),
}
"""Where the class of each kind of result is. Only the one that is needed is imported."""

_START_OF_FIGURES = re.compile(rb'\s*\{\s*"format":\s*\d+,\s*"metrics"')
_TOLERANCE = 1e-9


def load_result(path: PathLike) -> ImageSetResult:
    """Open a result that `result.save` or `--save` wrote. Nothing in the file is run.

    The figures are computed again from the stored data, so that results which were saved by
    different versions can be compared. If they are not the stored figures, there is a warning.

    Args:
        path: The file. The files that were scored need no longer exist.

    Returns:
        A `DetectionResult`, `MeanIoUResult` or `PanopticResult`, with all its analyses.

    Raises:
        InputError: The file is not a saved result, is damaged, or needs a newer boxscore.

    >>> import tempfile, boxscore
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = os.path.join(folder, "baseline.boxscore")
    ...     boxscore.evaluate(truth, [{**truth[0], "score": 0.9}]).save(path)
    ...     load_result(path).errors().counts["missed"]
    1
    """
    if cause := describe_mistaken_file(path):
        raise InputError(f"{os.fspath(path)}: {cause}")
    with open_result_file(path) as saved:
        kind = saved.field("kind", str)
        if kind not in _CLASSES:
            raise InputError(f"this version of boxscore knows no result of the kind {kind!r}")
        module, name = _CLASSES[kind]
        result: ImageSetResult = getattr(import_module(module), name)._from_saved(saved)
        for key, value in saved.field("protocol", dict, {}).items():
            result.protocol.setdefault(key, value)  # Such as the repeats that streaming dropped.
        stored = saved.field("metrics", dict, {})
        if (changed := _changed_figure(stored, result.metrics)) is not None:
            warn(
                f"{os.fspath(path)}: boxscore {saved.field('written_by', str, '')} saved "
                f"{changed} as {stored[changed]}, but boxscore {__version__} computes "
                f"{result.metrics[changed]} from the same data, and uses that"
            )
    return result


def describe_mistaken_file(path: PathLike) -> str | None:
    """Say what a file is and what to do, if it is one that is often taken for a saved result."""
    if not os.path.isfile(path):  # A pipe can be read only once.
        return None
    with open(path, "rb") as stream:
        head = stream.read(HEAD_BYTES)
    if _START_OF_FIGURES.match(head):
        return (
            "holds only figures, as --json and to_dict write them. A comparison needs the whole "
            "result, which --save and result.save write"
        )
    return describe_kind(head) if head.startswith(b"version ") else None  # A Git LFS pointer.


def _changed_figure(stored: Mapping[str, object], computed: Mapping[str, float]) -> str | None:
    """Return the name of the first figure that is not as it was stored."""
    for name in filter(stored.__contains__, computed):
        before, now = stored[name], computed[name]
        before = before if isinstance(before, int | float) else math.nan
        if math.isnan(before) != math.isnan(now) or abs(before - now) > _TOLERANCE:
            return name
    return None
