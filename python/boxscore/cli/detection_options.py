"""The options of `evaluate`, for the commands that score detections."""

import argparse
from collections.abc import Iterable, Sequence

from boxscore._utils.errors import InputError
from boxscore.cli.format_options import add_format_options, read_side, refuse_unused
from boxscore.detection.data.columns import Id
from boxscore.detection.data.numbering import RENUMBERINGS
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.evaluate import evaluate
from boxscore.detection.protocols import PROTOCOLS
from boxscore.detection.result import DetectionResult


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add("--iou-type", choices=GEOMETRIES, default="bbox", help="what to compare (default: bbox)")
    add("--protocol", choices=PROTOCOLS, default="coco", help="whose rules (default: coco)")
    add(
        "--iou-thresholds", nargs="+", type=float, metavar="T", help="the least overlaps of a match"
    )
    add("--max-detections", nargs="+", type=int, metavar="N", help="caps for a class in an image")
    add(
        "--area-range",
        action="append",
        type=_area_range,
        metavar="NAME=LEAST:MOST",
        help="a size range in square pixels, in place of small, medium and large; may be repeated",
    )
    add("--images", nargs="+", metavar="ID", help="score only these images")
    add("--categories", nargs="+", metavar="ID", help="score only these categories, by id or name")
    add(
        "--class-map",
        nargs="+",
        metavar="RULE",
        help=f"from the detections' classes to the ground truth's: {', '.join(RENUMBERINGS)}, or "
        "pairs such as 0=cat automobile=car",
    )
    add("--class-agnostic", action="store_true", help="pool the categories, as for proposals")
    add("--sigmas", nargs="+", type=float, metavar="S", help="for keypoints: the spread of each")
    add("--dilation-ratio", type=float, metavar="R", help="for boundaries (default: 0.02)")
    add_format_options(parser)


def score(arguments: argparse.Namespace, truth: str, *detections: str) -> list[DetectionResult]:
    """Evaluate each of `detections` against ground truth that is read once."""
    geometry = GEOMETRIES[arguments.iou_type]
    dataset, usable = read_side(arguments, "truth", truth, geometry.object_fields)
    read = [
        read_side(arguments, "detections", path, geometry.detection_fields) for path in detections
    ]
    refuse_unused(arguments, usable.union(*(names for _, names in read)))
    known_images = (
        dataset.images.ids("id") if dataset.images else dataset.annotations.ids("image_id")
    )
    listed_categories = [category["id"] for category in dataset.categories or ()]
    known_categories = listed_categories or dataset.annotations.ids("category_id").values
    names = dataset.class_names().values()
    return [
        evaluate(
            dataset,
            found,
            iou_type=arguments.iou_type,
            protocol=arguments.protocol,
            iou_thresholds=arguments.iou_thresholds,
            max_detections=arguments.max_detections,
            area_ranges=arguments.area_range and dict(arguments.area_range),
            images=_ids(arguments.images, known_images.values),
            categories=_ids(arguments.categories, [*known_categories, *names]),
            class_map=_class_map(arguments.class_map),
            class_agnostic=arguments.class_agnostic,
            sigmas=arguments.sigmas,
            dilation_ratio=arguments.dilation_ratio,
        )
        for found, _ in read
    ]


def _area_range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.partition("=")
    least, _, most = ends.partition(":")
    try:
        return name, (float(least), float(most))
    except ValueError:
        cause = f"expected NAME=LEAST:MOST, such as tiny=0:256, got {text!r}"
        raise argparse.ArgumentTypeError(cause) from None


def _class_map(words: Sequence[str] | None) -> str | dict[Id, Id] | None:
    if words is None:
        return None
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    if not all("=" in word for word in words):
        raise InputError(f"--class-map takes one rule, or pairs such as 0=cat, got {[*words]}")
    return {key: _id(value) for key, value in (word.split("=", 1) for word in words)}


def _id(word: str) -> Id:
    return int(word) if word.removeprefix("-").isdecimal() else word


def _ids(words: Sequence[str] | None, listed: Iterable[Id]) -> list[Id] | None:
    """Commas part ids and digits are an integer, unless the ground truth has them as they are."""
    if words is None:
        return None
    known = set(listed)
    parts = (part for word in words for part in ([word] if word in known else word.split(",")))
    return [part if part in known else _id(part) for part in parts]
