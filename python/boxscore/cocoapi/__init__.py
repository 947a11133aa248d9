"""A drop-in for pycocotools, with its modules `coco`, `cocoeval` and `mask`."""

from boxscore.cocoapi import mask
from boxscore.cocoapi.coco import COCO
from boxscore.cocoapi.cocoeval import COCOeval, Params

__all__ = ["COCO", "COCOeval", "Params", "mask"]
