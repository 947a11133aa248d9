"""A drop-in for xtcocotools, with its modules `coco`, `cocoeval` and `mask`."""

from boxscore.compat.xtcocotools import coco, cocoeval, mask

__all__ = ["coco", "cocoeval", "mask"]
