"""What lies behind a result: its noise, its errors, and how it fares at a threshold of score."""

from boxscore.detection.analysis.bootstrap import DetectionIntervals
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.comparison import Comparison
from boxscore.detection.analysis.confusion import ConfusionMatrix
from boxscore.detection.analysis.operating_points import OperatingPoints

__all__ = [
    "Comparison",
    "ConfusionMatrix",
    "DetectionIntervals",
    "ErrorBreakdown",
    "OperatingPoints",
]
