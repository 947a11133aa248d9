"""Ultralytics' `val` with `save_json`, unchanged under `boxscore run`."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from compat.processes import HIDE_ORIGINALS, python, with_sitecustomize


def test_its_figures_are_those_on_faster_coco_eval(tmp_path):
    if not (find_spec("ultralytics") and find_spec("faster_coco_eval")):
        pytest.skip("needs ultralytics and faster-coco-eval")
    from matplotlib.font_manager import findfont

    # Ultralytics downloads this font unless it has one.
    (tmp_path / "Ultralytics").mkdir()
    shutil.copy(findfont("DejaVu Sans"), tmp_path / "Ultralytics/Arial.ttf")
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "OMP_NUM_THREADS": "1"}

    def validate(**options):
        client = Path(__file__).with_name("ultralytics_client.py")
        output = python(client, tmp_path, YOLO_CONFIG_DIR=str(tmp_path), **offline, **options)
        return json.loads(output.splitlines()[-1])

    library, expected = validate()
    assert library == "faster_coco_eval"
    library, figures = validate(under_run=True, **with_sitecustomize(tmp_path, HIDE_ORIGINALS))
    assert library == "boxscore.compat.faster_coco_eval"
    # Ultralytics turns any exception into a warning, and then leaves out the figures by size.
    for dataset in "coco", "custom":
        assert 0.05 < expected[dataset]["metrics/mAP_large(B)"] < 0.95
        assert figures[dataset] == pytest.approx(expected[dataset], abs=1e-12)
