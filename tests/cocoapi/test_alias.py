"""`install_as_pycocotools`, and real clients on it, each in a new process."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_alias_is_imported_in_every_way():
    script = """
import importlib.util, sys, boxscore
assert "boxscore.cocoapi" not in sys.modules
boxscore.install_as_pycocotools()
boxscore.install_as_pycocotools()
import pycocotools.mask as mask_util, pycocotools.cocoeval
from pycocotools.coco import COCO
from pycocotools import mask
from boxscore import cocoapi
assert (COCO, pycocotools.cocoeval.Params) == (cocoapi.COCO, cocoapi.Params)
assert mask is mask_util is cocoapi.mask
assert all(importlib.util.find_spec("pycocotools" + x) for x in ("", ".coco", ".cocoeval", ".mask"))
print(hasattr(pycocotools, "__version__"))
"""
    assert python("-c", script) == "False\n"


def test_it_is_too_late_after_the_real_import():
    script = """
import pycocotools.coco, boxscore
try:
    boxscore.install_as_pycocotools()
except ImportError as error:
    print(error)
"""
    assert "already imported" in python("-c", script)


def test_torchmetrics_and_torchvision_run_unchanged(shared):
    if not (find_spec("torchmetrics") and find_spec("torchvision")):
        pytest.skip("needs torchmetrics and torchvision")
    arguments = Path(__file__).with_name("clients.py"), shared / "data" / "coco-photos-ccby"
    ours, theirs = (
        json.loads(python(arguments[0], library, arguments[1]))
        for library in ("boxscore", "pycocotools")
    )
    assert (ours[0][1], theirs[0][1]) == ("boxscore.cocoapi.coco", "pycocotools.coco")
    assert ours[1:] == theirs[1:]
