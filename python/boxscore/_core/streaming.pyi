from typing import TypedDict, type_check_only

from boxscore._utils.arrays import Array, Floats

@type_check_only
class UnpackedColumns(TypedDict):
    """The columns of many images, as cpp/detection/packing.hpp describes them."""

    image_indices: Array
    label_codes: Array
    labels: list[int]
    boxes_xywh: Floats
    values: Floats
    is_crowd: Floats

def pack_detections(labels: Array, boxes: Array | None, scores: Array, box_format: int, /) -> bytes:
    """Check the shapes of an image's detections, and pack them.

    `box_format` is an index into BOX_FORMATS.
    """

def pack_objects(
    labels: Array,
    boxes: Array | None,
    areas: Array | None,
    is_crowd: Array | None,
    box_format: int,
    /,
) -> bytes:
    """Check the shapes and values of an image's objects, and pack them."""

def unpack(images: tuple[bytes, ...], /) -> UnpackedColumns:
    """Join the detections, or the objects, of many images."""
