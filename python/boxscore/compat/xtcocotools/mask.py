"""The functions of `xtcocotools.mask`, which are those of `pycocotools.mask`."""

from boxscore.cocoapi.mask import area, decode, encode, frPyObjects, iou, merge, toBbox

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]
