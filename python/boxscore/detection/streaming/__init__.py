"""Average precision inside a training loop.

`batches` packs each image of a batch, and `images` keeps them. To score them, `datasets` unpacks
them for the steps of `evaluate`, and `outputs` gives the figures the names that torchmetrics uses.
"""

from boxscore.detection.streaming.metric import MeanAveragePrecision

__all__ = ["MeanAveragePrecision"]
