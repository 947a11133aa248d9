from typing import TypeAlias

from boxscore._utils.arrays import Array
from boxscore.segmentation.id_tables import IdTable
from boxscore.segmentation.semantic.labels import LabelTable

_ConfusionRows: TypeAlias = tuple[Array, Array]

def count_confusion(
    truth: Array,
    predicted: Array,
    truth_table: LabelTable,
    predicted_table: LabelTable,
    num_classes: int,
    images: int,
    use_threads: bool,
    track_images: bool,
    /,
) -> tuple[_ConfusionRows, Array, Array, _ConfusionRows] | None:
    """Return the fields of PixelCounts in counting/confusion.hpp, or None for an invalid label."""

def count_id_pairs(truth: Array, predicted: Array, use_threads: bool, /) -> Array:
    """Return sorted rows of a true id, a predicted id and the number of pixels that they share."""

def count_band_overlaps(
    truth: Array,
    predicted: Array,
    true_regions: IdTable,
    predicted_regions: IdTable,
    pairs: Array,
    dilation_ratio: float,
    void_region: int,
    void_cuts_predictions: bool,
    /,
) -> Array:
    """Return the intersection and union of the bands of each pair; see counting/bands.hpp."""

def look_up_ids(ids: Array, table: IdTable, otherwise: int, /) -> Array:
    """Return the value of each pixel's id or color, or `otherwise` if the table lacks it."""

def unfilter_rows(stream: Array, height: int, pixel_bytes: int, /) -> None:
    """Undo the filters of inflated PNG rows in place, and pack the rows at the front."""
