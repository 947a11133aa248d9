"""An ordinary user of pycocotools. Run it unchanged on boxscore:

boxscore run python examples/with_pycocotools.py
"""

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

truth = COCO("examples/truth.json")
evaluation = COCOeval(truth, truth.loadRes("examples/results.json"), "bbox")
evaluation.evaluate()
evaluation.accumulate()
evaluation.summarize()
print("Scored by", COCOeval.__module__)
