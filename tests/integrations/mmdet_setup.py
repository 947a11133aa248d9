"""Make mmdet importable with mmcv-lite, which lacks the compiled operators that no metric uses."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import pytest


def require_mmdet():
    """Skip the calling test or module unless mmdet is installed."""
    pytest.importorskip("mmdet", reason="needs mmdet")
    operators = module_from_spec(ModuleSpec("mmcv._ext", None))
    operators.__getattr__ = _missing_operator
    sys.modules.setdefault("mmcv._ext", operators)


def _missing_operator(name):
    if name.startswith("__"):
        raise AttributeError(name)
