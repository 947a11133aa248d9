import pytest

from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import Stepwise, from_files, in_memory


@pytest.fixture(params=["files", "dicts", "steps"])
def evaluator(request, tmp_path):
    """Make a `COCOeval` that takes one of the three routes to the engine."""

    def make(truth, results, iou_type="bbox"):
        if request.param == "files":
            return COCOeval(*from_files(COCO, tmp_path, truth, results), iou_type)
        chosen = Stepwise if request.param == "steps" else COCOeval
        return chosen(*in_memory(COCO, truth, results), iou_type)

    return make
