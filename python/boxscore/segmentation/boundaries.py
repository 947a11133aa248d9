"""The options that both segmentation metrics have for Boundary IoU (Cheng et al., 2021)."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from boxscore._utils.arrays import Array, as_fraction
from boxscore._utils.errors import InputError, option
from boxscore._utils.files import map_in_threads

T = TypeVar("T")
U = TypeVar("U")

DILATION_RATIO = 0.02

MIN_PIXELS_FOR_THREADS = 1 << 16
"""The bands of a smaller image are found in less time than it takes to hand it to a thread."""


def choose_dilation_ratio(boundary: bool, dilation_ratio: float | None) -> float | None:
    """Return the width of the bands in image diagonals, or None if none are scored."""
    if dilation_ratio is None:
        return DILATION_RATIO if boundary else None
    if not boundary:
        raise InputError(f"{option('dilation_ratio')} needs {option('boundary')}")
    return as_fraction(dilation_ratio, "dilation_ratio")


def as_plane(labels: Array, name: str) -> Array:
    """View the map of one image as (H, W). Axes of length 1 around those are dropped."""
    while labels.ndim > 2 and 1 in (labels.shape[0], labels.shape[-1]):
        labels = labels[0] if len(labels) == 1 else labels[..., 0]
    if labels.ndim != 2:
        raise InputError(f"boundaries need maps (H, W), but {name} has one of shape {labels.shape}")
    return labels


def map_images(function: Callable[[T], U], images: Sequence[T], pixels: int) -> Iterable[U]:
    """Find the bands of images with so many pixels in all, on threads if that pays."""
    if len(images) < 2 or pixels < MIN_PIXELS_FOR_THREADS * len(images):
        return map(function, images)
    return map_in_threads(function, images)
