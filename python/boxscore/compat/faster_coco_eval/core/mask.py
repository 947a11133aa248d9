"""The functions of `pycocotools.mask`, and `segmToRle`."""

from collections.abc import Mapping, Sequence
from typing import Any

from boxscore.cocoapi._derived import as_rle
from boxscore.cocoapi._types import JsonObject
from boxscore.cocoapi.mask import area, decode, encode, frPyObjects, iou, merge, toBbox

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "segmToRle", "toBbox"]


def segmToRle(segm: Mapping[str, Any] | Sequence[Sequence[float]], w: int, h: int) -> JsonObject:
    """Convert a `segmentation` to a compressed run-length encoding (RLE).

    Args:
        segm: Polygons, or an RLE.
        w, h: The width and height at which polygons are drawn.

    Returns:
        A dict with `size` and `counts`.

    Raises:
        InputError: The segmentation is empty or malformed.

    >>> segmToRle([[0, 0, 4, 0, 4, 2, 0, 2]], 8, 6)["size"]
    [6, 8]
    """
    return as_rle(segm, {"height": h, "width": w})
