from boxscore._utils.arrays import Array, ArrayLike

def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    idxs: Array | None,
    iou_threshold: float,
    score_threshold: float | None,
    max_output: int,
    inclusive: bool,
    /,
) -> Array: ...
def rotated_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    idxs: Array | None,
    iou_threshold: float,
    score_threshold: float | None,
    max_output: int,
    inclusive: bool,
    /,
) -> Array: ...
def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    idxs: Array | None,
    method: str,
    iou_threshold: float,
    sigma: float,
    score_threshold: float | None,
    max_output: int,
    /,
) -> tuple[Array, Array]: ...
