"""The options of the readers, for the ground truth, the detections, or both."""

import argparse
import inspect
from collections.abc import Collection
from typing import Any

from boxscore._utils.errors import InputError
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats import FORMATS, reader, recognize
from boxscore.detection.formats.coco import load_coco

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
    "box_format": {"choices": BOX_FORMATS, "help": "text: what the four numbers of a box are"},
    "normalized": {
        "action": argparse.BooleanOptionalAction,
        "help": "text, or COCO with a prefix: whether coordinates are fractions of the image size",
    },
    "names": {"metavar": "FILE", "help": "the class names: one on each line, a table, or YAML"},
    "split": {"metavar": "NAME", "help": "YOLO: the split of data.yaml; VOC: the image set"},
    "image_folder": {
        "metavar": "FOLDER",
        "help": "the images: for the sizes of YOLO and text, and a report's photos",
    },
    "image_size": {
        "type": _pair_of_numbers,
        "metavar": "WxH",
        "help": "YOLO and text: the size of every image",
    },
    "kpt_shape": {"type": _pair_of_numbers, "metavar": "KxD", "help": "YOLO poses: such as 17x3"},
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
    if format == "coco":  # without a prefix, --normalized is meant for the input in plain text
        usable.remove("normalized")
    if role == "detections":  # without a prefix, --split chooses the ground truth
        usable.discard("split")
    options = {name: value for name, value in shared.items() if name in usable} | own
    options.pop("format", None)
    if format == "coco" and not options:  # unlike read_coco, this reads only the shapes needed
        return load_coco(path, path, shapes), usable
    return reader(format)(path, **options), usable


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
