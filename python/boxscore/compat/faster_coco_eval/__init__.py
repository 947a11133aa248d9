"""A drop-in for faster-coco-eval, with the modules that frameworks import from it."""

import sys

import boxscore
from boxscore.compat.faster_coco_eval.core import COCO, COCOeval_faster, coco, mask
from boxscore.compat.faster_coco_eval.core import faster_eval_api as cocoeval
from boxscore.compat.faster_coco_eval.version import __version__

__all__ = [
    "COCO",
    "COCOeval_faster",
    "__version__",
    "coco",
    "cocoeval",
    "init_as_pycocotools",
    "mask",
]


def init_as_pycocotools() -> None:
    """Make later imports of pycocotools give `boxscore.cocoapi`.

    As in the original, this holds even if another pycocotools has been imported already. Code that
    imported that one goes on using it.

    >>> import subprocess, sys
    >>> script = '''if True:
    ...     from boxscore.compat import faster_coco_eval
    ...     faster_coco_eval.init_as_pycocotools()
    ...     from pycocotools.coco import COCO
    ...     print(COCO.__module__)
    ... '''
    >>> subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    'boxscore.cocoapi.coco'
    """
    try:
        boxscore.install_as_pycocotools()
    except ImportError:  # Another pycocotools has been imported.
        for name in "pycocotools", "pycocotools.coco", "pycocotools.cocoeval", "pycocotools.mask":
            sys.modules.pop(name, None)
        boxscore.install_as_pycocotools()
