"""The options that say how segmentation is scored, for `miou`, `panoptic` and `compare`."""

import argparse
import os
from collections.abc import Callable
from typing import Literal

from boxscore._utils.class_names import read_class_names
from boxscore._utils.errors import InputError
from boxscore._utils.files import list_names, suffix_of
from boxscore.segmentation import (
    MeanIoUResult,
    PanopticResult,
    mean_iou_from_folders,
    panoptic_quality_from_files,
)
from boxscore.segmentation.semantic.labels import MAX_CLASSES, USUAL_IGNORE_INDEX, names_by_class
from boxscore.segmentation.semantic.pairing import LABEL_SUFFIXES
from boxscore.segmentation.semantic.pixels import PIXEL_VALUES

_SAMPLE_BYTES = 1 << 20
"""A panoptic file lists some segments within this much of its start or its end."""


def add_semantic_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `score_semantic` reads."""
    add = parser.add_argument_group("scoring label maps").add_argument
    add(
        "--num-classes",
        type=int,
        metavar="N",
        help="the number of classes (default: up to the largest label below 255)",
    )
    add("--class-names", metavar="FILE", help="a name on each line, or a table of labels and names")
    add("--colors", metavar="FILE", help="for color masks, a table of each class's color")
    add(
        "--ignore-index",
        type=ignore_index,
        default="auto",
        metavar="LABEL",
        help="a label to ignore, or 'none'; default: 255, unless that is a class",
    )
    add(
        "--exclude",
        type=classes,
        default=[],
        metavar="A,B",
        help="classes to leave out of the means",
    )
    add("--reduce-zero-label", action="store_true", help="ignore truth 0 and lower the rest by one")
    for option, files in ("truth", "true"), ("pred", "predicted"):
        add(
            f"--remap-{option}",
            type=remapping,
            metavar="OLD=NEW,...",
            help=f"give {files} labels other classes; 'none' ignores one",
        )
        add(
            f"--{option}-suffix",
            default="",
            metavar="TEXT",
            help=f"read only the {files} files whose names end so, and pair them without it",
        )
    add(
        "--pixel-values",
        choices=PIXEL_VALUES,
        default="auto",
        help="read gray images of 1, 2 or 4 bits and gray palettes as stored, or as displayed",
    )
    _add_boundary_options(add, "add the boundary IoU of each class")


def add_panoptic_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `score_panoptic` reads."""
    add = parser.add_argument_group("scoring panoptic files").add_argument
    default = "default: the path of the JSON file without its extension"
    add("--truth-folder", metavar="DIR", help=f"the true PNG files; {default}")
    add(
        "--pred-folder",
        action="append",
        metavar="DIR",
        help=f"the predicted PNG files, once for each model; {default}",
    )
    _add_boundary_options(add, "score boundary PQ in place of PQ")


def files_in_options(arguments: argparse.Namespace) -> list[str | None]:
    """Return the files that the options of `add_semantic_options` name."""
    return [arguments.class_names, arguments.colors]


def score_semantic(arguments: argparse.Namespace, truth: str, *preds: str) -> list[MeanIoUResult]:
    """Score each folder of predicted label maps."""
    class_names = _class_names(arguments) if arguments.class_names else None
    return [
        mean_iou_from_folders(
            truth,
            pred,
            num_classes=arguments.num_classes,
            ignore_index=arguments.ignore_index,
            exclude=arguments.exclude,
            reduce_zero_label=arguments.reduce_zero_label,
            remap_target=arguments.remap_truth,
            remap_pred=arguments.remap_pred,
            class_names=class_names,
            boundary=arguments.boundary,
            dilation_ratio=arguments.dilation_ratio,
            colors=arguments.colors,
            truth_suffix=arguments.truth_suffix,
            pred_suffix=arguments.pred_suffix,
            pixel_values=arguments.pixel_values,
            progress=True,
        )
        for pred in preds
    ]


def score_panoptic(arguments: argparse.Namespace, truth: str, *preds: str) -> list[PanopticResult]:
    """Score each JSON file of predicted segments."""
    pred_folders = arguments.pred_folder or [None] * len(preds)
    if len(pred_folders) != len(preds):
        raise InputError(f"give --pred-folder once for each of {', '.join(preds)}, or not at all")
    return [
        panoptic_quality_from_files(
            truth,
            pred,
            truth_folder=arguments.truth_folder,
            pred_folder=pred_folder,
            boundary=arguments.boundary,
            dilation_ratio=arguments.dilation_ratio,
            progress=True,
        )
        for pred, pred_folder in zip(preds, pred_folders, strict=True)
    ]


def recognize_task(truth: str, pred: str) -> Literal["miou", "panoptic"] | None:
    """Tell folders of label maps and panoptic files from the inputs of detection."""
    try:
        if os.path.isdir(truth) and os.path.isdir(pred):
            # A folder of detections may hold photos too, but it has labels in text beside them.
            names = list_names(pred, (*LABEL_SUFFIXES, ".txt", ".xml"), nested=True)
            maps = sum(suffix_of(name) in LABEL_SUFFIXES for name in names)
            has_true_maps = 2 * maps > len(names) and list_names(truth, LABEL_SUFFIXES, nested=True)
            return "miou" if has_true_maps and not _has_text_labels(truth) else None
        return "panoptic" if _lists_segments(pred) or _lists_segments(truth) else None
    except OSError:
        return None


def _has_text_labels(folder: str) -> bool:
    """Return whether a folder has text files that are named after its images."""
    images, texts = (
        {os.path.splitext(os.path.basename(name))[0] for name in list_names(folder, s, nested=True)}
        for s in (LABEL_SUFFIXES, (".txt", ".xml"))
    )
    return not images.isdisjoint(texts)


def _lists_segments(path: str) -> bool:
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open(path, "rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
        stream.seek(max(0, os.path.getsize(path) - _SAMPLE_BYTES))
        return b'"segments_info"' in start + stream.read()


def _add_boundary_options(add: Callable[..., object], purpose: str) -> None:
    add("--boundary", action="store_true", help=purpose)
    add(
        "--dilation-ratio",
        type=float,
        metavar="R",
        help="the width of a boundary, as a share of the image's diagonal (default: 0.02)",
    )


# argparse shows the names of these converters in its messages.
def ignore_index(text: str) -> int | str | None:
    return text if text == "auto" else label(text)


def label(text: str) -> int | None:
    return None if text.strip().lower() == "none" else int(text)


def classes(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def remapping(text: str) -> dict[int, int | None]:
    pairs = [item.split("=") for item in text.split(",")]
    remap = {int(old): label(new) for old, new in pairs}
    if len(remap) < len(pairs):
        raise argparse.ArgumentTypeError(f"a label is listed twice in {text!r}")
    return remap


def _class_names(arguments: argparse.Namespace) -> list[str]:
    """Read `--class-names` as a list in the order of the classes.

    A file whose numbers run 0, 1, 2 and so on lists the classes. Other numbers are labels of the
    truth, and are lowered and remapped as its pixels are. A row for the ignored label is left out.
    """
    path = arguments.class_names
    names = read_class_names(path)
    remap = arguments.remap_truth or {}
    ignored = USUAL_IGNORE_INDEX if arguments.ignore_index == "auto" else arguments.ignore_index
    if ignored not in remap and ignored not in range(len(names)):
        names.pop(ignored, None)
    if sorted(names) == list(range(len(names))):
        return [names[class_id] for class_id in sorted(names)]

    by_class = names_by_class(names, arguments.ignore_index, arguments.reduce_zero_label, remap)
    num_classes = arguments.num_classes or max(by_class, default=0) + 1
    limit = min(num_classes, MAX_CLASSES)
    if outside := [class_id for class_id in by_class if class_id >= limit]:
        raise InputError(f"{path}: names class {outside[0]}, but the classes end at {limit - 1}")
    return [by_class.get(class_id, str(class_id)) for class_id in range(limit)]
