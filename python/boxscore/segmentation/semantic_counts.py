"""The pixel counts of semantic segmentation: all that its metrics need to know."""

from boxscore._core.segmentation import PixelCounts, count_confusion
from boxscore._utils.errors import InputError
from boxscore.segmentation.labels import LabelRules
from boxscore.segmentation.maps import Batch
from boxscore.segmentation.semantic_slips import refuse_one_hot


def count_batches(batches: list[Batch], rules: LabelRules, use_threads: bool = True) -> PixelCounts:
    """Count at least one batch."""
    (target_table, pred_table), total = rules.tables, None
    for pred, target, images, pred_name, target_name in batches:
        if pred.ndim > 2 and rules.num_classes in pred.shape:
            refuse_one_hot(pred, target, rules.num_classes, pred_name)
        counts = count_confusion(
            target, pred, target_table, pred_table, rules.num_classes, images, use_threads
        )
        if counts is None:
            rules.check_labels(target, target_table, target_name)
            rules.check_labels(pred, pred_table, pred_name)
            raise InputError("the label maps changed while they were counted")
        if total is None:
            total = counts
        else:
            total.add(counts)
    assert total is not None
    return total
