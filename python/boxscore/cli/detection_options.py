"""The options of `evaluate`, for the commands that score detections."""

import argparse
from collections.abc import Sequence

from boxscore.detection import DetectionResult, evaluate
from boxscore.detection.columns import Id
from boxscore.detection.formats import load
from boxscore.detection.geometries import GEOMETRIES
from boxscore.detection.protocols import PROTOCOLS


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
    add("--categories", nargs="+", metavar="ID", help="score only these categories")
    add("--class-agnostic", action="store_true", help="pool the categories, as for proposals")
    add("--sigmas", nargs="+", type=float, metavar="S", help="for keypoints: the spread of each")
    add("--dilation-ratio", type=float, metavar="R", help="for boundaries (default: 0.02)")


def score(arguments: argparse.Namespace, truth: str, *detections: str) -> list[DetectionResult]:
    """Evaluate each of `detections` against ground truth that is read once."""
    dataset = load(truth, "TRUTH", GEOMETRIES[arguments.iou_type].object_fields)
    listed_images = dataset.images.ids("id").values if dataset.images else ()
    listed_categories = [category["id"] for category in dataset.categories or ()]
    return [
        evaluate(
            dataset,
            path,
            iou_type=arguments.iou_type,
            protocol=arguments.protocol,
            iou_thresholds=arguments.iou_thresholds,
            max_detections=arguments.max_detections,
            area_ranges=arguments.area_range and dict(arguments.area_range),
            images=_ids(arguments.images, listed_images),
            categories=_ids(arguments.categories, listed_categories),
            class_agnostic=arguments.class_agnostic,
            sigmas=arguments.sigmas,
            dilation_ratio=arguments.dilation_ratio,
        )
        for path in detections
    ]


def _area_range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.partition("=")
    least, _, most = ends.partition(":")
    try:
        return name, (float(least), float(most))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected such as tiny=0:256, got {text!r}") from None


def _ids(words: Sequence[str] | None, listed: Sequence[Id]) -> list[Id] | None:
    """Digits are an integer id, unless the ground truth has them as text."""
    if words is None:
        return None
    known = set(listed)
    return [int(w) if w not in known and w.removeprefix("-").isdecimal() else w for w in words]
