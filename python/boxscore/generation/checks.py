"""The checks on the input of the metrics of generated images.

None depends on how good a generator is: collapsed, constant and random samples are all scored.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, as_floats, check_all
from boxscore._utils.errors import InputError, as_count, warn

ExtractorRecord: TypeAlias = dict[str, str]
"""What made some features: the extractor's `name`, a network's `weights`, Inception's `resize`."""

Tensor: TypeAlias = Any
"""A `torch.Tensor`. torch is optional, so its type cannot be named here."""

MAX_FEATURE = 1e15
"""Below this magnitude, no sum of products of features overflows, even in float32."""

COVARIANCE_TOLERANCE = 1e-3
"""How far a covariance may be from a valid one, relative to its size. It may be a float32 sum."""


# Features.


def as_features_or_images(value: object, name: str) -> Array | Tensor:
    """Return checked features, or a batch of images as it is, so that it stays on its device."""
    if not (hasattr(value, "ndim") or hasattr(value, "__array__") or isinstance(value, Sequence)):
        raise InputError(
            f"{name} must be one array of features or images, got a {type(value).__name__}; "
            "give batches to FrechetDistance.update in turn"
        )
    batch: Tensor = value if hasattr(value, "ndim") else as_array(value, name)
    if batch.ndim not in (2, 4):
        raise InputError(
            f"{name} must have shape (N, D) for features, or four axes for a batch of images, "
            f"got {tuple(batch.shape)}"
        )
    is_images = batch.ndim == 4 and not _is_pooled(batch.shape)
    return batch if is_images else as_features(batch, name)


def as_features(value: ArrayLike, name: str) -> Array:
    """Return a matrix of finite float32 or float64 values."""
    features = as_floats(value, name)
    if _is_pooled(features.shape):
        features = features[:, :, 0, 0]
    if features.ndim != 2 or features.shape[1] == 0:
        raise InputError(f"{name} must have shape (N, D), got {features.shape}")
    _check_magnitude(features, name, MAX_FEATURE)
    return features


def check_count(count: int | None, name: str, *, least: int = 2, reason: str = "") -> None:
    """Raise an error if a set is known to have too few samples, by default for a variance."""
    if count is not None and count < least:
        raise InputError(f"{name} must have at least {least} samples{reason}, got {count}")


def as_legacy_seed(seed: int) -> int:
    """Return a seed for numpy's `RandomState`, with which torch-fidelity draws its samples."""
    seed = as_count(seed, "seed", least=0)
    if seed >= 2**32:
        raise InputError(f"seed must be below 2**32, got {seed}")
    return seed


def warn_if_not_logits(logits: Array, name: str) -> None:
    """Warn if what should be logits looks like probabilities, or like Inception's features."""
    if logits.min() < 0:
        return
    if np.allclose(logits.sum(axis=1), 1, rtol=0, atol=1e-2):
        warn(f"{name} gives rows that sum to 1, as probabilities do; give their logarithms")
    elif logits.shape[1] == 2048:
        warn(f"{name} gives 2,048 values that are never negative: features, rather than logits?")


def check_dimensions(*dimensions: int) -> None:
    """Raise an error unless all of these numbers of features are equal."""
    for other in dimensions[1:]:
        if other != dimensions[0]:
            raise InputError(
                "all samples must have the same number of features, "
                f"got {dimensions[0]} and {other}"
            )


def warn_if_few_samples(counts: Sequence[int | None], dimensions: int) -> None:
    """Warn if a set has too few samples for its covariance to have full rank."""
    fewest = min(count or math.inf for count in counts)
    if fewest <= dimensions:
        warn(
            f"{fewest} samples are too few for a covariance of {dimensions} dimensions: "
            "the distance comes out far too high, and compares only at equal sample counts"
        )


def check_unchanged(features: Array, mean: Floats) -> None:
    """Raise an error if the features that a result refers to no longer have its mean."""
    rounding = 1e-9 * max(float(features.max()), -float(features.min()))
    if not np.allclose(features.mean(axis=0, dtype=np.float64), mean, rtol=0, atol=rounding):
        raise InputError("the features have changed since their distance was measured")


def _is_pooled(shape: Sequence[int]) -> bool:
    """Tell whether this is (N, D, 1, 1), a pooling layer's output. No image has 5 channels."""
    return tuple(shape[2:]) == (1, 1) and shape[1] > 4


def _check_magnitude(values: Array, name: str, limit: float) -> None:
    # Testing the extremes first spares two temporary arrays as large as the input.
    if not (values.min(initial=0) > -limit and values.max(initial=0) < limit):
        check_all(abs(values) < limit, values, name, f"finite numbers of magnitude below {limit:g}")


# Statistics.


def check_moments(mean: Floats, covariance: Floats) -> None:
    """Raise an error unless these could be the mean and covariance of some features."""
    if mean.ndim != 1 or mean.size == 0 or covariance.shape != (mean.size, mean.size):
        raise InputError(
            "mean and covariance must have shapes (D,) and (D, D), "
            f"got {mean.shape} and {covariance.shape}"
        )
    _check_magnitude(mean, "mean", MAX_FEATURE)
    _check_magnitude(covariance, "covariance", 1e100)
    # A symmetric matrix gives the same product from either side. That is far quicker to test than
    # a transpose is to read.
    probe = np.cos(np.arange(mean.size))
    asymmetry = abs(covariance @ probe - probe @ covariance).max()
    variances = covariance.diagonal()
    tolerance = COVARIANCE_TOLERANCE * variances.max()
    if asymmetry > tolerance or variances.min() < -tolerance:
        raise InputError("covariance must be symmetric, with no negative variance")


def check_eigenvalues(eigenvalues: Floats, scale: float) -> None:
    """Raise an error if an eigenvalue is more negative than rounding at this scale explains."""
    if eigenvalues.min(initial=0) < -COVARIANCE_TOLERANCE * scale:
        raise InputError("a covariance has a negative eigenvalue, so no features can have given it")


# Extractors.


def is_extractor_record(value: object) -> TypeGuard[ExtractorRecord]:
    """Tell whether `value` describes an extractor."""
    return isinstance(value, dict) and "name" in value


def common_extractor(
    first: ExtractorRecord | None, second: ExtractorRecord | None
) -> ExtractorRecord | None:
    """Combine two records of one extractor, and raise an error if they contradict each other.

    Either may be unknown. Either may also lack `weights`, which a plain function does not reveal.
    """
    if first is None or second is None:
        return first or second
    keys = first.keys() | second.keys()
    if "weights" not in first or "weights" not in second:
        keys.discard("weights")
    if any(first.get(key) != second.get(key) for key in keys):
        raise InputError(
            f"features from different extractors cannot be compared: {first} and {second}"
        )
    return first | second


def warn_if_resize_is_unknown(
    saved: ExtractorRecord | None, in_use: ExtractorRecord | None, name: str
) -> None:
    """Warn if saved features or statistics may come from images that were resized otherwise."""
    if saved is None and in_use is not None and "resize" in in_use:
        warn(
            f"{name} does not record how its images were resized, and the others are resized as "
            f"by {in_use['resize']}; the result is only right if the resize option matches"
        )


def check_eval_mode(network: Any, name: str) -> None:
    """Raise an error if any part of a `torch.nn.Module` is in training mode."""
    is_exported = "eval" in vars(network)  # torch.export fixes the mode, and replaces `eval`.
    if not is_exported and any(getattr(part, "training", False) for part in network.modules()):
        raise InputError(
            f"the extractor {name} is in training mode, where dropout and batch norm change its "
            "features; call its eval() first"
        )


def check_not_transformers_model(extractor: object) -> None:
    """Raise an error for a bare Hugging Face model, which cannot know how to prepare an image."""
    modeling = sys.modules.get("transformers.modeling_utils")  # No import, so no such model.
    if modeling is not None and isinstance(extractor, modeling.PreTrainedModel):
        raise InputError(
            f"the extractor {type(extractor).__name__} needs preprocessed images, and has several "
            "outputs. Give a function that picks one, such as pooler_output, or image_embeds for "
            "CLIP and logits for a classifier: lambda images: model(**processor(images=images, "
            "return_tensors='pt')).pooler_output. For FD-DINOv2, give boxscore.Dinov2()"
        )


def check_one_output(output: object, name: str) -> None:
    """Raise an error that lists the choices if an extractor gives several named outputs."""
    if isinstance(output, Mapping):
        shapes = [f"{key} {tuple(getattr(value, 'shape', ()))}" for key, value in output.items()]
        raise InputError(
            f"the extractor {name} gives named outputs: {', '.join(shapes)}. Make it return one of "
            "shape (N, D), such as pooler_output"
        )


def warn_of_mixed_dtypes(name: str) -> None:
    """Warn that an extractor has been given both float and integer images."""
    warn(
        f"the extractor {name} gets some images as floats and some as integers, as a folder's "
        "are; the result is only right if it brings both to one range"
    )


# Images.


def as_value_range(value_range: ArrayLike) -> tuple[float, float]:
    """Return the values of black and white."""
    ends = as_array(value_range, "value_range")
    if ends.shape != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise InputError(f"value_range must be (black, white), such as (0, 1), got {value_range!r}")
    return float(ends[0]), float(ends[1])


def as_channels_first(images: Tensor) -> Tensor:
    """Return a view of a batch of images with shape (N, 3, H, W), or (N, 1, H, W) for gray."""
    shape = tuple(images.shape)
    if len(shape) == 4 and 0 not in shape[1:]:
        if shape[1] in (1, 3):
            return images
        if shape[3] in (1, 3):
            return images.permute(0, 3, 1, 2)
    raise InputError(f"images must have shape (N, 3, H, W) or (N, H, W, 3), got {shape}")


def check_value_range(
    lowest: float, highest: float, value_range: tuple[float, float], *, streaming: bool
) -> None:
    """Compare the extreme values of a batch of images with the declared range.

    Values beyond it are an error in one call. In a stream they draw a warning, because a generator
    that overshoots must not end a training job. NaN is always an error.
    """
    black, white = value_range
    half_level = (white - black) / 255 / 2  # Up to this far outside, a value rounds into range.
    is_inside = lowest >= black - half_level and highest <= white + half_level
    if is_inside:
        if white - black >= 2 and lowest >= 0 and 0.5 < highest <= 1:
            warn(f"a whole batch of images lies from 0 to 1, but value_range is {value_range}")
    elif streaming and not math.isnan(lowest):
        warn(f"some images have values outside value_range {value_range}, which were clipped to it")
    else:
        raise InputError(
            f"images must lie within value_range {value_range}, got {lowest:g} to {highest:g}"
        )
