"""Small, awkward COCO inputs with their right answers, through `COCOeval` and `evaluate`.

A case is a folder in cases/ with gt.json, dt.json and expect.json. That holds `iou_type`, optional
`params`, and either the right `stats` or, under `error`, words of which the message must have one.
Where `COCOeval` differs from `evaluate`, it also holds `cocoapi_stats`.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import Stepwise, in_memory, run

CASES = sorted(Path(__file__).with_name("cases").iterdir())
OPTIONS = {"iouThrs": "iou_thresholds", "maxDets": "max_detections", "kpt_oks_sigmas": "sigmas"}


def read(name):
    return json.loads(Path(name).read_text("utf-8-sig"))


def through_evaluate(iou_type, params):
    options = {OPTIONS[name]: value for name, value in params.items()}
    result = boxscore.evaluate("gt.json", "dt.json", iou_type=iou_type, **options)
    return np.nan_to_num([*result.metrics.values()], nan=-1)


def through_files(iou_type, params):
    truth = COCO("gt.json")
    return run(COCOeval(truth, truth.loadRes("dt.json"), iou_type), **params)["stats"]


def through_dicts(iou_type, params, evaluator=COCOeval):
    datasets = in_memory(COCO, read("gt.json"), read("dt.json"))
    return run(evaluator(*datasets, iou_type), **params)["stats"]


def through_steps(iou_type, params):
    return through_dicts(iou_type, params, Stepwise)


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize("score", [through_evaluate, through_files, through_dicts, through_steps])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_gets_its_answer(monkeypatch, case, score):
    monkeypatch.chdir(case)  # This keeps the name of the case out of messages that quote a path.
    expected = read("expect.json")
    arguments = expected["iou_type"], expected.get("params", {})
    stats = expected.get("stats")
    if score is not through_evaluate:
        stats = expected.get("cocoapi_stats", stats)

    if stats is None:
        words = "|".join(map(re.escape, expected["error"]))
        with pytest.raises(boxscore.InputError, match=rf"(?i)\b({words})\b"):
            score(*arguments)
    else:
        assert score(*arguments).tolist() == stats


def test_files_are_utf8_in_an_ascii_locale():
    script = """
from boxscore.cocoapi import COCO
truth = COCO("gt.json")
results = truth.loadRes("dt.json")
print(ascii([dataset.dataset["categories"] for dataset in (truth, results)]))
"""
    case = CASES[0].with_name("non-ascii-names")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=case, env=os.environ | locale, text=True
    )
    assert output.splitlines()[-1] == ascii([read(case / "gt.json")["categories"]] * 2)
