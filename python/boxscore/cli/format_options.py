"""The options of the readers, for both sides of an evaluation or for one."""

import argparse
import inspect
from collections.abc import Collection
from typing import Any

from boxscore._utils.errors import InputError
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats import FORMATS, reader, recognize
from boxscore.detection.formats.coco import load_coco

_SIDES = ("truth", "detections")


def _pair_of_numbers(text: str) -> tuple[int, int]:
    first, _, second = text.lower().partition("x")
    try:
        return int(first), int(second)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected two numbers with an x, got {text!r}") from None


_OPTIONS: dict[str, dict[str, Any]] = {
    "format": {"choices": FORMATS, "help": "needed only where the path leaves doubt"},
    "box_format": {"choices": BOX_FORMATS, "help": "text: what the four numbers of a box are"},
    "normalized": {
        "action": argparse.BooleanOptionalAction,
        "help": "text, or COCO on one side: whether coordinates are fractions of the image's size",
    },
    "names": {"metavar": "FILE", "help": "the names of classes 0, 1, ...: one a line, or YAML"},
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
    add = parser.add_argument_group(
        "formats",
        "Each option holds for every side that can use it. For one side, put --truth- or\n"
        "--detections- before its name, as in --detections-format yolo.",
    ).add_argument
    for name, settings in _OPTIONS.items():
        add(_flag(name), **settings)
        for side in _SIDES:
            add(_flag(f"{side}_{name}"), **{**settings, "help": argparse.SUPPRESS})


def read_side(
    arguments: argparse.Namespace, side: str, path: str, shapes: Collection[str]
) -> tuple[Dataset, set[str]]:
    """Read "truth" or "detections". Also return which of the options for both sides it can use."""
    shared, own = _given(arguments, ""), _given(arguments, f"{side}_")
    format = (shared | own).get("format") or recognize(
        path, has_box_format="box_format" in shared | own
    )
    usable = {*inspect.signature(reader(format)).parameters}
    if unusable := sorted(own.keys() - usable - {"format"}):
        raise InputError(f"{_flag(f'{side}_{unusable[0]}')} does not apply to {path} ({format})")
    if format == "coco":  # given for both sides, it is meant for the plain text on the other
        usable.remove("normalized")
    if side == "detections":  # a split chooses ground truth
        usable.discard("split")
    options = {name: value for name, value in shared.items() if name in usable} | own
    options.pop("format", None)
    if format == "coco" and not options:
        return load_coco(path, path, shapes), usable
    return reader(format)(path, **options), usable


def files_in_options(arguments: argparse.Namespace) -> list[str | None]:
    prefixes = "", *(f"{side}_" for side in _SIDES)
    return [getattr(arguments, prefix + name) for prefix in prefixes for name in ("names", "split")]


def refuse_unused(arguments: argparse.Namespace, usable: Collection[str]) -> None:
    if unused := _given(arguments, "").keys() - {"format", "image_folder", *usable}:
        name = min(unused)
        raise InputError(
            f"{_flag(name)} applies to neither side. Check their formats, or give it for one side, "
            f"as {_flag(f'detections_{name}')}"
        )


def _given(arguments: argparse.Namespace, prefix: str) -> dict[str, Any]:
    values = {name: getattr(arguments, prefix + name) for name in _OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
