from boxscore._arrays import Array

def count_confusion(
    truth: Array,
    predicted: Array,
    truth_table: tuple[int, int, Array],
    predicted_table: tuple[int, int, Array],
    num_classes: int,
    images: int,
    use_threads: bool,
    /,
) -> tuple[Array, Array] | None: ...
def add_rows(matrix: Array, rows: Array, /) -> None: ...
def class_overlaps(matrix: Array, exclude: list[int], /) -> tuple[list[int], list[int]]:
    """The intersection and the union of each class that has pixels and is not excluded."""

def count_id_pairs(truth: Array, predicted: Array, use_threads: bool, /) -> Array: ...
def unfilter_rows(stream: Array, height: int, pixel_bytes: int, /) -> None: ...
