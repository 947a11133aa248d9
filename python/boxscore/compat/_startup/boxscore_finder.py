"""The import hook that gives each drop-in the name of the package that it replaces."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False  # Importing `typing` would slow the start of every Python.
if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType

DROP_INS = {
    "pycocotools": "boxscore.cocoapi",
    "faster_coco_eval": "boxscore.compat.faster_coco_eval",
    "lvis": "boxscore.compat.lvis",
    "xtcocotools": "boxscore.compat.xtcocotools",
    "panopticapi": "boxscore.compat.panopticapi",
}


class DropInFinder:
    """An entry of `sys.meta_path` that finds drop-ins in place of the packages in `names`."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = set(names)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Find the drop-in for a package or for one of its modules."""
        drop_in = self._find_drop_in(name)
        if drop_in is None:
            return None
        loader = _AliasLoader(drop_in.name)
        spec = ModuleSpec(name, loader, origin=drop_in.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = drop_in.submodule_search_locations
        return spec

    def find_distributions(self, context: DistributionFinder.Context) -> list[Distribution]:
        """Tell `importlib.metadata` that a replaced package is installed.

        Ultralytics and torchmetrics ask this before they import it. Only a request by name is
        answered, so that `pip list` still shows what is on disk.
        """
        name = (context.name or "").lower().replace("-", "_")
        if name not in self.names or self._find_drop_in(name) is None:
            return []
        from boxscore.compat._metadata import DropInDistribution

        return [DropInDistribution(name)]

    def _find_drop_in(self, name: str) -> ModuleSpec | None:
        package, dot, submodule = name.partition(".")
        if package not in self.names:
            return None
        from importlib.util import find_spec

        try:
            return find_spec(DROP_INS[package] + dot + submodule)
        except ModuleNotFoundError:  # This Python lacks boxscore, so it keeps the originals.
            return None


class _AliasLoader:
    """A loader that hands out an existing module, so that both its names give the same classes."""

    def __init__(self, drop_in: str) -> None:
        self._drop_in = drop_in

    def create_module(self, spec: ModuleSpec) -> None:
        """Import the drop-in now, before other threads can see Python's empty placeholder."""
        import_module(self._drop_in)

    def exec_module(self, module: ModuleType) -> None:
        """Replace the placeholder. An import returns whatever `sys.modules` holds after this."""
        sys.modules[module.__name__] = sys.modules[self._drop_in]
