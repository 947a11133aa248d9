from typing import overload

from boxscore._utils.arrays import Array

class PixelCounts:
    """Sums over images. Its methods hold the GIL, so threads may share one. It pickles."""

    num_classes: int
    images: int
    pixels: int
    """Ignored ones too."""
    @overload
    def __init__(self, num_classes: int, /) -> None: ...
    @overload
    def __init__(self, confusion: Array, tallies: Array, images: int, pixels: int, /) -> None: ...
    def add(self, other: PixelCounts, /) -> None: ...
    def confusion(self) -> Array:
        """True classes down, predicted ones across, and a last column for no predicted class."""
    def tallies(self) -> Array:
        """For each class in each image: image, class, pixels in both maps, truth, prediction."""
    def pixels_one_off(self) -> int: ...
    def mean_iou(self, exclude: tuple[int, ...], /) -> float:
        """The mean over the classes that have pixels and are not in `exclude`, which ascends."""

def are_label_maps(a: object, b: object, /) -> bool:
    """Whether both are arrays of integers, of one shape, that the core can read as they stand."""

def count_confusion(
    truth: Array,
    predicted: Array,
    truth_table: tuple[int, int, Array],
    predicted_table: tuple[int, int, Array],
    num_classes: int,
    images: int,
    use_threads: bool,
    /,
) -> PixelCounts | None:
    """None if a label is not valid."""

def count_id_pairs(truth: Array, predicted: Array, use_threads: bool, /) -> Array: ...
def unfilter_rows(stream: Array, height: int, pixel_bytes: int, /) -> None: ...
