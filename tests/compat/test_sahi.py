"""SAHI's evaluator, unchanged under `boxscore run`."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from compat.processes import python

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPT = """
import json, sys
from sahi.scripts.coco_evaluation import evaluate
report = evaluate(*sys.argv[1:], classwise=True, return_dict=True)
print(json.dumps([sys.modules["pycocotools"].__name__, report["eval_results"]]))
"""


@pytest.mark.skipif(not find_spec("sahi"), reason="needs sahi")
def test_its_figures_are_those_on_pycocotools(tmp_path):
    def evaluate(under_run):
        paths = EXAMPLES / "truth.json", EXAMPLES / "results.json", tmp_path
        return json.loads(python("-c", SCRIPT, *paths, under_run=under_run).splitlines()[-1])

    library, expected = evaluate(under_run=False)
    assert library == "pycocotools"
    assert 0 < expected["bbox_mAP"] < 1
    assert evaluate(under_run=True) == ["boxscore.cocoapi", expected]
