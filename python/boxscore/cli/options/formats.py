"""The options of the readers, for the ground truth, the detections, or both."""

import argparse
import inspect
from collections.abc import Collection
from typing import Any

from boxscore._utils.errors import InputError
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats import FORMATS, reader, recognize
from boxscore.detection.formats.coco.reader import load_coco

_ROLES = ("truth", "detections")
"""The prefixes that limit an option to one input, as in --truth-format."""


def _pair_of_numbers(text: str) -> tuple[int, int]:
    first, _, second = text.lower().partition("x")
    try:
        return int(first), int(second)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected two numbers with an x, got {text!r}") from None


_OPTIONS: dict[str, dict[str, Any]] = {
    "format": {"choices": FORMATS, "help": "needed only if the path is ambiguous"},
    "box_format": {
        "choices": BOX_FORMATS,
        "help": "text, or a table with a prefix: what the four numbers of a box are",
    },
    "normalized": {
        "action": argparse.BooleanOptionalAction,
        "help": "text, or others with a prefix: whether coordinates are fractions of the image",
    },
    "names": {"metavar": "FILE", "help": "the class names: one on each line, a table, or YAML"},
    "split": {
        "metavar": "NAME",
        "help": "YOLO: the split of data.yaml; VOC, KITTI: the image set; CVAT: the subset",
    },
    "root": {
        "metavar": "FOLDER",
        "help": "YOLO: the dataset's folder, in place of path in data.yaml",
    },
    "image_folder": {
        "metavar": "FOLDER",
        "help": "the images: for their sizes, for those without labels, and a report's photos",
    },
    "image_size": {
        "type": _pair_of_numbers,
        "metavar": "WxH",
        "help": "the size of every image, for normalized coordinates",
    },
    "kpt_shape": {"type": _pair_of_numbers, "metavar": "KxD", "help": "YOLO poses: such as 17x3"},
    "track_ids": {
        "action": argparse.BooleanOptionalAction,
        "help": "YOLO: whether a tracker's id follows the score",
    },
}


def add_format_options(parser: argparse.ArgumentParser) -> None:
    """Add each option once for both inputs, and once for each of them."""
    add = parser.add_argument_group(
        "formats",
        "Each option applies to every input that can use it. For one input, put --truth- or\n"
        "--detections- before its name, as in --detections-format yolo.",
    ).add_argument
    for name, settings in _OPTIONS.items():
        add(_flag(name), **settings)
        for role in _ROLES:
            add(_flag(f"{role}_{name}"), **{**settings, "help": argparse.SUPPRESS})


def read_input(
    arguments: argparse.Namespace, role: str, path: str, shapes: Collection[str]
) -> tuple[Dataset, set[str]]:
    """Read one input with the options that apply to it.

    Args:
        arguments: The parsed command line.
        role: "truth" or "detections".
        path: The file or folder.
        shapes: The fields that the geometry needs.

    Returns:
        The dataset, and the names of the options without a prefix that its reader can use.
    """
    shared, own = _given(arguments, ""), _given(arguments, f"{role}_")
    given = shared | own
    format = given.get("format") or recognize(path, has_box_format="box_format" in given)
    usable = set(inspect.signature(reader(format)).parameters)
    if unusable := sorted(own.keys() - usable - {"format"}):
        raise InputError(f"{_flag(f'{role}_{unusable[0]}')} does not apply to {path} ({format})")
    if format != "text":  # without a prefix, these are meant for the input in plain text
        usable -= {"normalized", "box_format"}
    # Without a prefix, these too are meant for one of the inputs.
    usable -= {"split", "root"} if role == "detections" else {"track_ids"}
    options = {name: value for name, value in shared.items() if name in usable} | own
    options.pop("format", None)
    if format == "coco" and not options:  # unlike read_coco, this reads only the shapes needed
        return load_coco(path, path, shapes), usable
    dataset = reader(format)(path, **options)
    if format == "table" and dataset.normalized == shared.get("normalized"):
        usable.add("normalized")  # It only says what the table shows by itself.
    return dataset, usable


def files_in_options(arguments: argparse.Namespace) -> list[str | None]:
    """Return the values that may be input files, which no output may overwrite."""
    prefixes = ["", *(f"{role}_" for role in _ROLES)]
    names = [prefix + name for prefix in prefixes for name in ("names", "split")]
    return [vars(arguments).get(name) for name in (*names, "image_labels", "hierarchy")]


def check_options_used(arguments: argparse.Namespace, usable: Collection[str]) -> None:
    """Raise InputError for an option without a prefix that no input can use."""
    if unused := _given(arguments, "").keys() - {"format", "image_folder", *usable}:
        name = min(unused)
        raise InputError(
            f"{_flag(name)} applies to neither input. Check their formats, or give it for one of "
            f"them, as {_flag(f'detections_{name}')}"
        )


def _given(arguments: argparse.Namespace, prefix: str) -> dict[str, Any]:
    """Return the options with this prefix that were given, by their names without it."""
    values = {name: getattr(arguments, prefix + name) for name in _OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
