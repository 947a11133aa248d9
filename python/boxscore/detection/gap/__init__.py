"""`explain_gap`: why two protocols give the same detections different APs."""

from boxscore.detection.gap.result import GapExplanation
from boxscore.detection.gap.steps import explain_gap

__all__ = ["GapExplanation", "explain_gap"]
