"""The options of `evaluate`, for the commands that score detections."""

import argparse
from collections.abc import Sequence
from typing import Any

from boxscore._utils.errors import InputError
from boxscore.cli.options.formats import add_format_options, check_options_used, read_input
from boxscore.detection.data.columns import Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.images import IMAGE_PAIRINGS
from boxscore.detection.data.numbering import RENUMBERINGS
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.evaluate import evaluate
from boxscore.detection.protocols import PROTOCOLS, default_iou_type
from boxscore.detection.result import DetectionResult


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `score` reads, among them those of the file formats."""
    add = parser.add_argument_group("scoring").add_argument
    add(
        "--iou-type",
        choices=GEOMETRIES,
        help="what to compare (default: bbox; keypoints under crowdpose)",
    )
    add("--protocol", choices=PROTOCOLS, help="whose rules (default: coco)")
    add("--iou-thresholds", nargs="+", type=float, metavar="T", help="AP is averaged over these")
    add(
        "--max-detections",
        nargs="+",
        type=int,
        metavar="N",
        help="limits on the detections of a class in an image",
    )
    add(
        "--area-range",
        action="append",
        type=_area_range,
        metavar="NAME=LOW:HIGH",
        help="a size range in square pixels, in place of small, medium and large; may be repeated",
    )
    add("--images", nargs="+", metavar="ID", help="score only these images, by id or file name")
    add("--categories", nargs="+", metavar="ID", help="score only these categories, by id or name")
    add(
        "--class-map",
        nargs="+",
        metavar="RULE",
        help=f"from the detections' classes to the ground truth's: {', '.join(RENUMBERINGS)}, or "
        "pairs such as 0=cat automobile=car",
    )
    add(
        "--pair-images-by",
        choices=IMAGE_PAIRINGS,
        help="by id, or by the stems of the images' files (default: id if both inputs are COCO)",
    )
    add("--class-agnostic", action="store_true", help="pool the categories, as for proposals")
    add(
        "--ignore-difficult",
        action=argparse.BooleanOptionalAction,
        help="whether objects marked difficult are ignored (default: under voc07 and voc12 only)",
    )
    add("--sigmas", nargs="+", type=float, metavar="S", help="for keypoints: the spread of each")
    add(
        "--dilation-ratio",
        type=float,
        metavar="R",
        help="the width of a boundary, as a share of the image's diagonal (default: 0.02)",
    )
    add("--image-labels", metavar="FILE", help="for open-images: the CSV file of verified labels")
    add("--hierarchy", metavar="FILE", help="for open-images: the JSON file of the classes' tree")
    add_format_options(parser)


def score(
    arguments: argparse.Namespace,
    truth_path: str,
    *detection_paths: str,
    extra_fields: Sequence[str] = (),
) -> list[DetectionResult]:
    """Evaluate each set of detections against the ground truth, which is read only once."""
    geometry = GEOMETRIES[_iou_type(arguments)]
    truth_fields = (*geometry.object_fields, "id")
    truth, truth_options = read_input(arguments, "truth", truth_path, truth_fields)
    truth = _with_open_images_files(arguments, truth)
    usable_options = set(truth_options)
    fields = (*geometry.detection_fields, *extra_fields)
    detection_sets = []
    for path in detection_paths:
        detections, options = read_input(arguments, "detections", path, fields)
        detection_sets.append(detections)
        usable_options.update(options)
    check_options_used(arguments, usable_options)
    return [_evaluate(arguments, truth, detections) for detections in detection_sets]


def rule_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options of `evaluate` that change a protocol."""
    return {
        "iou_thresholds": arguments.iou_thresholds,
        "max_detections": arguments.max_detections,
        "area_ranges": None if arguments.area_range is None else dict(arguments.area_range),
        "class_agnostic": arguments.class_agnostic,
        "ignore_difficult": arguments.ignore_difficult,
        "sigmas": arguments.sigmas,
        "dilation_ratio": arguments.dilation_ratio,
    }


def _with_open_images_files(arguments: argparse.Namespace, truth: Dataset) -> Dataset:
    labels, hierarchy = arguments.image_labels, arguments.hierarchy
    if labels is None and hierarchy is None:
        return truth
    if "open-images" not in _protocols(arguments):
        raise InputError("--image-labels and --hierarchy apply only to --protocol open-images")

    from boxscore.detection.formats.open_images.reader import read_open_images

    return read_open_images(truth, image_labels=labels, hierarchy=hierarchy)


def _evaluate(
    arguments: argparse.Namespace, truth: Dataset, detections: Dataset
) -> DetectionResult:
    images = categories = None
    if arguments.images is not None:
        images = _parse_ids(arguments.images, _image_ids(truth))
    if arguments.categories is not None:
        categories = _parse_ids(arguments.categories, _category_ids_and_names(truth))
    return evaluate(
        truth,
        detections,
        iou_type=_iou_type(arguments),
        protocol=arguments.protocol or "coco",
        images=images,
        categories=categories,
        class_map=None if arguments.class_map is None else _parse_class_map(arguments.class_map),
        pair_images_by=arguments.pair_images_by,
        **rule_options(arguments),
    )


def _iou_type(arguments: argparse.Namespace) -> str:
    return arguments.iou_type or default_iou_type(*_protocols(arguments))


def _protocols(arguments: argparse.Namespace) -> list[str]:
    """Return the protocols that were named. Only `eval` has --versus."""
    return [name for name in (arguments.protocol, vars(arguments).get("versus")) if name]


def _image_ids(truth: Dataset) -> set[Id]:
    ids = truth.images.ids("id") if truth.images else truth.annotations.ids("image_id")
    return set(ids.values)


def _category_ids_and_names(truth: Dataset) -> set[Id]:
    listed = [category["id"] for category in truth.categories or ()]
    ids = listed or truth.annotations.ids("category_id").values
    return {*ids, *truth.class_names().values()}


def _area_range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.partition("=")
    low, _, high = ends.partition(":")
    try:
        return name, (float(low), float(high))
    except ValueError:
        cause = f"expected NAME=LOW:HIGH, such as tiny=0:256, got {text!r}"
        raise argparse.ArgumentTypeError(cause) from None


def _parse_class_map(words: Sequence[str]) -> str | dict[Id, Id]:
    """Read the name of a rule, or pairs such as 0=cat."""
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    if not all("=" in word for word in words):
        raise InputError(f"--class-map takes one rule, or pairs such as 0=cat, got {list(words)}")
    pairs = (word.split("=", 1) for word in words)
    return {source: _parse_id(target) for source, target in pairs}


def _parse_ids(words: Sequence[str], known: set[Id]) -> list[Id]:
    """Split words at commas and read digits as integers, except where the text is a `known` id."""
    parts = []
    for word in words:
        parts += [word] if word in known else word.split(",")
    return [part if part in known else _parse_id(part) for part in parts]


def _parse_id(word: str) -> Id:
    return int(word) if word.removeprefix("-").isdecimal() else word
