"""Make code that imports pycocotools, or a package like it, run on boxscore."""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from boxscore._utils.errors import InputError
from boxscore.compat._startup.boxscore_finder import DROP_INS, DropInFinder

_finder = DropInFinder()


def install_as(*names: str) -> None:
    """Make the named packages, and their modules, import as boxscore's drop-ins for them.

    Call it before anything imports those packages, which need not be installed. It holds for this
    process and those that it forks; `boxscore run` also reaches the ones that it spawns. Each
    drop-in is loaded when it is first imported, and calling this again does no harm.

    Args:
        *names: Any of "pycocotools", "faster_coco_eval", "lvis", "xtcocotools" and "panopticapi".
            Without names, all five are replaced.

    Raises:
        InputError: If there is no drop-in for a name.
        ImportError: If one of the originals has been imported already. Nothing is replaced then.

    >>> import subprocess, sys
    >>> script = '''if True:
    ...     import boxscore
    ...     boxscore.install_as("pycocotools", "lvis")
    ...     from pycocotools.coco import COCO
    ...     print(COCO.__module__)
    ... '''
    >>> subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    'boxscore.cocoapi.coco'
    """
    names = names or tuple(DROP_INS)
    for name in names:
        _check_replaceable(name)
    _finder.names.update(names)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if "pycocotools" in names:
        _protect_pycocotools()


def install_as_pycocotools() -> None:
    """Make pycocotools import as `boxscore.cocoapi`. This is `install_as("pycocotools")`.

    Raises:
        ImportError: If another pycocotools has been imported already.

    >>> import subprocess, sys
    >>> script = '''if True:
    ...     import boxscore
    ...     boxscore.install_as_pycocotools()
    ...     from pycocotools.cocoeval import COCOeval
    ...     print(COCOeval.__module__)
    ... '''
    >>> subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    'boxscore.cocoapi.cocoeval'
    """
    install_as("pycocotools")


def _check_replaceable(name: str) -> None:
    if not isinstance(name, str) or name not in DROP_INS:
        raise InputError(f"there is no drop-in for {name!r}; choose from {', '.join(DROP_INS)}")
    original = _imported_original(name)
    if original is not None:
        raise ImportError(
            f"{original!r} is already imported, and code that holds its classes would go on using "
            f"them. Call boxscore.install_as({name!r}) before the first import of {name}, and so "
            "before importing libraries that use it, or start the program with `boxscore run`"
        )


def _imported_original(name: str) -> ModuleType | None:
    """Return the module that is imported as `name`, unless that is one of boxscore's."""
    module = sys.modules.get(name)
    return None if getattr(module, "__name__", None) in DROP_INS.values() else module


def _protect_pycocotools() -> None:
    """Keep the real faster_coco_eval from taking the name pycocotools, now or once it is imported.

    Its `init_as_pycocotools()` writes straight into `sys.modules`, which no import hook can see.
    """
    original = _imported_original("faster_coco_eval")
    if original is not None:
        _disable_init_as_pycocotools(original)
    elif _FasterCocoEvalLoader not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FasterCocoEvalLoader)


def _disable_init_as_pycocotools(faster_coco_eval: ModuleType) -> None:
    vars(faster_coco_eval)["init_as_pycocotools"] = install_as_pycocotools


class _FasterCocoEvalLoader(SourceFileLoader):
    """An import hook that loads the real faster_coco_eval with `init_as_pycocotools` disabled."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "faster_coco_eval" else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = cls(name, spec.loader.path)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _disable_init_as_pycocotools(module)
