"""`install_as`, and real clients on it, each in a new process."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

import boxscore
from compat.processes import HIDE_ORIGINALS, python

needs_faster_coco_eval = pytest.mark.skipif(
    not find_spec("faster_coco_eval"), reason="needs faster-coco-eval"
)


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


def test_every_module_is_loaded_once_under_both_names():
    script = """
import importlib.util, pkgutil, sys, boxscore
from boxscore.compat._startup.boxscore_finder import DROP_INS
boxscore.install_as()
assert not any(name in sys.modules for name in DROP_INS.values())
for name, home in DROP_INS.items():
    package = importlib.import_module(name)
    assert package is sys.modules[home] and package.__spec__.name == home
    for _, submodule, _ in pkgutil.walk_packages(package.__path__, name + "."):
        if submodule.endswith(".pytorch") and not importlib.util.find_spec("torchvision"):
            continue
        module = importlib.import_module(submodule)
        assert module.__name__ == submodule.replace(name, home, 1)
        assert module is sys.modules[module.__name__]
    print(name)
boxscore.install_as()
"""
    names = ["pycocotools", "faster_coco_eval", "lvis", "xtcocotools", "panopticapi"]
    assert python("-c", script).split() == names


def test_only_the_named_packages_are_replaced():
    script = """
import boxscore
boxscore.install_as("panopticapi")
import panopticapi.utils, pycocotools
print(panopticapi.utils.__name__, pycocotools.__name__)
"""
    assert python("-c", script) == "boxscore.compat.panopticapi.utils pycocotools\n"


def test_pickles_load_under_either_name(tmp_path):
    save = """
import pickle, sys
from pycocotools.cocoeval import Params
open(sys.argv[1], "wb").write(pickle.dumps(Params("bbox")))
"""
    load = """
import pickle, sys
params = pickle.load(open(sys.argv[1], "rb"))
print(type(params).__module__.partition(".")[0], params.maxDets)
"""
    install, path = "import boxscore; boxscore.install_as()", tmp_path / "params.pickle"
    for before_saving, before_loading in ("", install), (install, ""):
        python("-c", before_saving + save, path)
        assert python("-c", before_loading + load, path) == "boxscore [1, 10, 100]\n"


def test_an_unknown_module_is_named():
    script = """
import boxscore
boxscore.install_as()
try:
    import panopticapi.converters
except ModuleNotFoundError as error:
    print(error)
"""
    assert python("-c", script) == "No module named 'panopticapi.converters'\n"


@pytest.mark.parametrize("name", ["cocoapi", ["lvis"]])
def test_an_unknown_package_is_named(name):
    with pytest.raises(boxscore.InputError, match=r"no drop-in for .*choose from pycocotools"):
        boxscore.install_as(name)


def test_it_is_too_late_after_the_real_import():
    script = """
import importlib.util, pycocotools.coco, boxscore
try:
    boxscore.install_as("panopticapi", "pycocotools")
except ImportError as error:
    print(error)
assert importlib.util.find_spec("panopticapi") is None
"""
    assert "already imported" in python("-c", script)


@pytest.mark.parametrize("preamble", ["", HIDE_ORIGINALS], ids=["present", "absent"])
def test_the_distributions_seem_installed_but_are_not_listed(preamble):
    script = """
from importlib import metadata
import boxscore
before = [each.name for each in metadata.distributions()]
boxscore.install_as()
assert [each.name for each in metadata.distributions()] == before
import faster_coco_eval
for name in "faster-coco-eval", "Faster_Coco_Eval":
    assert metadata.version(name) == faster_coco_eval.__version__
print(metadata.version("pycocotools"), metadata.metadata("pycocotools")["Summary"])
"""
    assert python("-c", preamble + script) == "2.0.11 A drop-in that boxscore provides\n"


@pytest.mark.parametrize(
    "set_up",
    [
        "install_as(); import faster_coco_eval",
        "install_as('faster_coco_eval'); import faster_coco_eval",
        pytest.param(
            "install_as('pycocotools'); import faster_coco_eval", marks=needs_faster_coco_eval
        ),
        pytest.param(
            "import faster_coco_eval; install_as('pycocotools')", marks=needs_faster_coco_eval
        ),
    ],
)
def test_init_as_pycocotools_leaves_boxscore_in_place(set_up):
    script = f"""
from boxscore import install_as
{set_up}
faster_coco_eval.init_as_pycocotools()
from pycocotools import coco, cocoeval, mask
print(*(module.__name__.partition(".")[0] for module in (coco, cocoeval, mask)))
"""
    assert python("-c", script) == "boxscore boxscore boxscore\n"


def test_torchmetrics_and_torchvision_run_unchanged(shared):
    if not (find_spec("torchmetrics") and find_spec("torchvision")):
        pytest.skip("needs torchmetrics and torchvision")
    arguments = (
        Path(__file__).parents[1] / "cocoapi/clients.py",
        shared / "data" / "coco-photos-ccby",
    )
    ours, reference = (
        json.loads(python(arguments[0], library, arguments[1]))
        for library in ("boxscore", "pycocotools")
    )
    assert (ours[0][1], reference[0][1]) == ("boxscore.cocoapi.coco", "pycocotools.coco")
    assert ours[1:] == reference[1:]
