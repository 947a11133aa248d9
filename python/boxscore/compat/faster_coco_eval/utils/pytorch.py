"""The dataset and the evaluator of `faster_coco_eval.utils.pytorch`."""

import os
from collections.abc import Callable, Mapping, Sequence

from torchvision.datasets import CocoDetection

from boxscore import cocoapi
from boxscore.compat.faster_coco_eval import COCO, COCOeval_faster, init_as_pycocotools
from boxscore.integrations.torchvision import CocoEvaluator

__all__ = ["FasterCocoDetection", "FasterCocoEvaluator"]


class FasterCocoDetection(CocoDetection):  # type: ignore[misc]
    """torchvision's `CocoDetection`, with this package's `COCO` as `coco`.

    As in the original, making one calls `init_as_pycocotools`.

    Args:
        root: The folder of the images.
        annFile: The COCO ground truth.
        transform: Is applied to each image.
        target_transform: Is applied to each image's list of annotations.
        transforms: Is applied to both together, in place of those two.

    Raises:
        InputError: The file is malformed.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        annFile: str | os.PathLike[str],
        transform: Callable[..., object] | None = None,
        target_transform: Callable[..., object] | None = None,
        transforms: Callable[..., object] | None = None,
    ) -> None:
        init_as_pycocotools()
        # torchvision's constructor would read the file with pycocotools' class.
        super(CocoDetection, self).__init__(root, transforms, transform, target_transform)
        self.coco = COCO(annFile)
        self.ids = sorted(self.coco.getImgIds())


class FasterCocoEvaluator(CocoEvaluator):
    """`boxscore.integrations.torchvision.CocoEvaluator`, with `COCOeval_faster` in `coco_eval`.

    Args:
        coco_gt, iou_types: As in `CocoEvaluator`.
        lvis_style, ranges: As in `COCOeval_faster`.

    Attributes:
        stats_as_dict: After `summarize`, the figures by IoU type and name.
        world_size: Set it to 1 to score only this rank's images.

    Raises:
        InputError: `iou_types` is not a list of known types.

    >>> evaluator = FasterCocoEvaluator(COCO("examples/truth.json"), ["bbox"])
    >>> evaluator.update({1: {"boxes": [[0, 0, 9, 9]], "scores": [0.9], "labels": [1]}})
    >>> evaluator.synchronize_between_processes()
    >>> evaluator.accumulate(); evaluator.summarize()  # doctest: +ELLIPSIS
    Accumulating ...
    >>> evaluator.stats_as_dict["bbox"]["AP_all"]
    0.0
    """

    def __init__(
        self,
        coco_gt: cocoapi.COCO,
        iou_types: Sequence[str],
        lvis_style: bool = False,
        ranges: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        self.lvis_style = lvis_style
        self.ranges = ranges
        self.world_size: int | None = None
        super().__init__(coco_gt, iou_types)
        self.stats_as_dict: dict[str, dict[str, float]] = {name: {} for name in iou_types}

    def summarize(self) -> None:
        """Print the table of each IoU type, and keep its figures in `stats_as_dict` too.

        Raises:
            RuntimeError: `accumulate` has not run.
        """
        super().summarize()
        for iou_type, evaluation in self.coco_eval.items():
            assert isinstance(evaluation, COCOeval_faster)
            self.stats_as_dict[iou_type] = evaluation.stats_as_dict

    def _new_evaluation(self, truth: cocoapi.COCO, iou_type: str) -> COCOeval_faster:
        return COCOeval_faster(
            truth,
            iouType=iou_type,
            ranges=self.ranges,
            lvis_style=self.lvis_style,
            print_function=print,
            separate_eval=True,
        )

    def _has_other_ranks(self) -> bool:
        return self.world_size != 1 and super()._has_other_ranks()
