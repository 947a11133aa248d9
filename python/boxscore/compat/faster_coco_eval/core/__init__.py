"""The datasets, evaluators and mask functions of faster-coco-eval."""

from boxscore.compat.faster_coco_eval.core.coco import COCO
from boxscore.compat.faster_coco_eval.core.faster_eval_api import COCOeval_faster

__all__ = ["COCO", "COCOeval_faster"]
