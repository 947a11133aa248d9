"""Building a protocol again from its name and options, as a result's `protocol` records them."""

import math
from dataclasses import replace
from typing import Any

from boxscore._utils.errors import InputError
from boxscore._utils.result_files import SavedResult
from boxscore._utils.results import plain
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.protocol_options import MAX_THRESHOLDS
from boxscore.detection.protocols import PROTOCOLS, Protocol, choose_protocol

_OPTIONS: dict[str, Any] = {
    "iou_thresholds": list,
    "max_detections": list,
    "area_ranges": dict,
    "class_agnostic": bool,
    "ignore_difficult": bool,
    "sigmas": list,
    "dilation_ratio": int | float,
}
"""The options of `choose_protocol`, with their types in a file. All else follows from the name."""


def restore_protocol(saved: SavedResult) -> Protocol:
    """Return the protocol that was saved. An option that the file lacks has its default."""
    name, iou_type = saved.field("name", str), saved.field("iou_type", str, "bbox")
    if name not in PROTOCOLS or iou_type not in GEOMETRIES:
        raise InputError(
            f"this version of boxscore has no protocol {name!r} for {iou_type!r}. Upgrade boxscore"
        )
    defaults = plain(choose_protocol(name, iou_type).to_dict())
    stored = {option: saved.field(option, kind, None) for option, kind in _OPTIONS.items()}
    # As text, because the order of the area ranges matters.
    options = {key: value for key, value in stored.items() if str(value) != str(defaults[key])}
    if options.get("area_ranges"):
        ranges = saved.section("area_ranges")
        options["area_ranges"] = {key: _bounds(ranges, key) for key in options["area_ranges"]}
    protocol = choose_protocol(name, iou_type, **options)

    recalls = saved.list_of("recall_thresholds", int | float, defaults["recall_thresholds"])
    interpolation = replace(
        protocol.interpolation,
        description=saved.field("interpolation", str, defaults["interpolation"]),
    )
    if recalls != defaults["recall_thresholds"]:
        if not 0 < len(recalls) <= MAX_THRESHOLDS or [0, *recalls, 1] != sorted([0, *recalls, 1]):
            raise InputError("recall_thresholds must be rising numbers from 0 to 1")
        interpolation = replace(interpolation, recall_thresholds=tuple(map(float, recalls)))
    return replace(protocol, interpolation=interpolation)


def _bounds(ranges: SavedResult, name: str) -> list[float]:
    """Read the ends of an area range. JSON has no infinity, so an open end is null."""
    ends = ranges.list_of(name, int | float | None)
    if len(ends) != 2:
        raise InputError(f"the area range {name!r} must have two ends")
    low, high = ends
    return [-math.inf if low is None else low, math.inf if high is None else high]
