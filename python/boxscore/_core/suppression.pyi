# Arrays are C-contiguous. Boxes and scores are float32 or float64, and classes are int64.
from boxscore._utils.arrays import Array, Floats

MAX_BOXES: int

def nms(
    boxes: Array,
    scores: Array,
    classes: Array | None,
    min_score: float,
    max_output: int,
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
    is_gaussian: bool,
    iou_threshold: float,
    sigma: float,
    /,
) -> tuple[Array, Floats]: ...
