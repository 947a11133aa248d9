"""A drop-in for lvis, with its modules `lvis`, `results` and `eval`."""

from boxscore.compat.lvis.eval import LVISEval
from boxscore.compat.lvis.lvis import LVIS
from boxscore.compat.lvis.results import LVISResults

__all__ = ["LVIS", "LVISEval", "LVISResults"]
