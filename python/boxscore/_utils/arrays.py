"""Convert lists, arrays and tensors to numpy arrays, and check their values."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from boxscore._utils.errors import InputError

ArrayLike: TypeAlias = npt.ArrayLike
"""A list, a numpy array in any layout, or a tensor on any device."""

Array: TypeAlias = npt.NDArray[Any]
Floats: TypeAlias = npt.NDArray[np.float64]


def to_numpy(value: Any) -> Array:
    """Return `value` as an array, without a copy if it is an array or a CPU tensor."""
    if hasattr(value, "detach"):  # This recognizes a torch tensor without importing torch.
        try:
            return value.numpy(force=True)
        except TypeError:  # numpy has no bfloat16 or float8.
            return value.float().numpy(force=True)
    return np.asarray(value)


def as_array(value: object, name: str) -> Array:
    """Return an aligned array of booleans, integers or floats, in native byte order."""
    try:
        array = to_numpy(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    dtype = array.dtype
    if dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, got dtype {dtype}")
    if not (dtype.isnative and array.flags.aligned):
        return array.astype(dtype.newbyteorder("="))
    return array


def as_floats(value: object, name: str) -> Array:
    """Keep float32 and float64; widen half precision to float32 and the rest to float64."""
    array = as_array(value, name)
    if array.dtype.type in (np.float32, np.float64):
        return array
    return array.astype(np.float32 if array.dtype == np.float16 else np.float64)


def as_integers(value: object, name: str) -> Array:
    """Keep integers in their own dtype; take booleans as uint8 and whole floats as int64."""
    array = as_array(value, name)
    if array.dtype.kind == "b":
        return array.astype(np.uint8)  # Not a view, because Pillow stores True as the byte 255.
    if array.dtype.kind != "f":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    check_all(whole == array, array, name, "whole numbers")
    return whole


def as_flags(value: object, name: str) -> Array:
    """Return integers of which only zero or nonzero matters. Booleans are not copied."""
    array = as_array(value, name)
    return array.view(np.uint8) if array.dtype.kind == "b" else as_integers(array, name)


def as_fraction(value: object, name: str) -> float:
    """Return an option that must be one number above 0 and at most 1."""
    number = as_array(value, name)
    if number.ndim != 0 or not 0 < number <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, got {value!r}")
    return float(number)


def check_finite(array: Array, name: str) -> None:
    """Raise an error that quotes the first NaN or infinity in `array`."""
    check_all(np.isfinite(array), array, name, "finite numbers")


def check_all(is_valid: Array, array: Array, name: str, expectation: str) -> None:
    """Raise an error that quotes the first element of `array` that is not valid."""
    if not is_valid.all():
        index = np.unravel_index(is_valid.argmin(), is_valid.shape)
        where = f" at {name}[{', '.join(map(str, index))}]" if index else ""
        raise InputError(f"{name} must hold {expectation}, got {array[index]}{where}")
