"""Scoring detections: files, dicts or arrays -> columns -> matches -> curves -> result."""

from boxscore.detection.dataset import Dataset
from boxscore.detection.evaluation import evaluate
from boxscore.detection.formats import read_coco, read_dota, read_text, read_voc, read_yolo
from boxscore.detection.result import DetectionResult
from boxscore.detection.single_image import MatchResult, match

__all__ = [
    "Dataset",
    "DetectionResult",
    "MatchResult",
    "evaluate",
    "match",
    "read_coco",
    "read_dota",
    "read_text",
    "read_voc",
    "read_yolo",
]
