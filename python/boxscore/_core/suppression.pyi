# Arrays are C-contiguous. Boxes and scores are float32 or float64, and classes are int64.
from boxscore._core.masks import Masks
from boxscore._utils.arrays import Array, Floats

MAX_BOXES: int

def nms(
    boxes: Array,
    scores: Array,
    classes: Array | None,
    min_score: float,
    max_output: int,
    overlap: str,
    iou_threshold: float,
    inclusive: bool,
    /,
) -> Array: ...
def rotated_nms(
    boxes: Array,
    scores: Array,
    classes: Array | None,
    min_score: float,
    max_output: int,
    overlap: str,
    iou_threshold: float,
    inclusive: bool,
    /,
) -> Array: ...
def nms_at_thresholds(
    boxes: Floats, scores: Array, classes: Array | None, overlap: str, thresholds: list[float], /
) -> Array:
    """Return a uint32 for each upright or rotated box, with bit t set if threshold t keeps it."""

def mask_nms(
    masks: Masks,
    scores: Array,
    classes: Array | None,
    min_score: float,
    max_output: int,
    overlap: str,
    iou_threshold: float,
    inclusive: bool,
    /,
) -> Array: ...
def soft_nms(
    boxes: Array,
    scores: Array,
    classes: Array | None,
    min_score: float,
    max_output: int,
    overlap: str,
    is_gaussian: bool,
    iou_threshold: float,
    sigma: float,
    /,
) -> tuple[Array, Floats]: ...
def merge_boxes(
    boxes: Array, scores: Array, classes: Array | None, overlap: str, min_overlap: float, /
) -> tuple[Array, Array, Array]:
    """Return the box of each group, the index of its best member, and the group of each input."""

def fuse_boxes(
    boxes: Floats, scores: Array, classes: Array | None, iou_threshold: float, /
) -> tuple[Floats, Array, Array]:
    """Return the same three as `merge_boxes`."""
