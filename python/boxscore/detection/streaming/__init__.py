"""Average precision inside a training loop.

`batches` checks and copies each image of a batch, and `images` keeps them. To score them,
`datasets` joins them into columns, `scoring` runs the steps of `evaluate`, and `outputs` gives the
figures the names that torchmetrics uses. `tensors` keeps the images of the torchmetrics
integration.
"""

from boxscore.detection.streaming.metric import MeanAveragePrecision

__all__ = ["MeanAveragePrecision"]
