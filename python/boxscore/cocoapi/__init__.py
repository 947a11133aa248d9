"""A drop-in for pycocotools, with its modules `coco`, `cocoeval` and `mask`.

It translates pycocotools' names and layouts to and from the steps in `detection.engine`. It is fast
because it evaluates from columns, and builds pycocotools' dicts only when a caller reads them.
"""

from boxscore.cocoapi import mask
from boxscore.cocoapi.coco import COCO
from boxscore.cocoapi.cocoeval import COCOeval, Params

__all__ = ["COCO", "COCOeval", "Params", "mask"]
