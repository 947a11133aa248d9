"""Make code that imports pycocotools run on boxscore."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

_PACKAGE = "pycocotools"
_ORIGIN = "boxscore"


def install_as_pycocotools() -> None:
    """Make `pycocotools.coco`, `.cocoeval` and `.mask` import as those of `boxscore.cocoapi`.

    Call it before anything imports pycocotools, which need not be installed. It holds for this
    process, and calling it again does nothing.

    Raises:
        ImportError: Another pycocotools has been imported already.

    >>> import subprocess, sys
    >>> script = '''if True:
    ...     import boxscore
    ...     boxscore.install_as_pycocotools()
    ...     from pycocotools.coco import COCO
    ...     print(COCO.__module__)
    ... '''
    >>> subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    'boxscore.cocoapi.coco'
    """
    if (loaded := sys.modules.get(_PACKAGE)) is not None:
        if getattr(loaded.__spec__, "origin", None) == _ORIGIN:
            return
        raise ImportError(
            f"{loaded!r} is already imported, and code that holds its classes would go on using "
            "them. Call boxscore.install_as_pycocotools() before the first import of pycocotools, "
            "and so before importing libraries that use it"
        )
    package = module_from_spec(ModuleSpec(_PACKAGE, None, origin=_ORIGIN, is_package=True))
    for name in ("coco", "cocoeval", "mask"):
        module = importlib.import_module(f"boxscore.cocoapi.{name}")
        setattr(package, name, module)
        sys.modules[f"{_PACKAGE}.{name}"] = module
    sys.modules[_PACKAGE] = package
