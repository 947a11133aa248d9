"""Average precision inside a training loop: batches -> packed images -> the path of `evaluate`."""

from boxscore.detection.streaming.metric import MeanAveragePrecision

__all__ = ["MeanAveragePrecision"]
