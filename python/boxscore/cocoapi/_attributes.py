"""Attributes that are built when they are first read."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

_Value = TypeVar("_Value")


class LazyAttribute(Generic[_Value]):
    """An attribute that `build(instance, name)` makes if it is read before it is assigned.

    From then on it is an ordinary entry of the instance's dict, and costs nothing to read.
    """

    def __init__(self, build: Callable[[Any, str], _Value]) -> None:
        self._build = build

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        with gc_paused():
            value = self._build(instance, self._name)
        return stored_attributes(instance).setdefault(self._name, value)

    if TYPE_CHECKING:  # With a real `__set__`, every read would go through `__get__`.

        def __set__(self, instance: object, value: _Value) -> None: ...


class _HasDict:
    """Provides the ordinary `__dict__`, which `HasLazyAttributes` hides."""


_ORDINARY_DICT = vars(_HasDict)["__dict__"]


class HasLazyAttributes(_HasDict):
    """Builds every lazy attribute when `__dict__` is read, since wrappers copy that dict."""

    @property
    def __dict__(self) -> dict[str, Any]:
        attributes = stored_attributes(self)
        for name, attribute in _lazy_attributes(type(self)).items():
            if name not in attributes:
                with suppress(AttributeError):  # It was deleted, or has no value yet.
                    attribute.__get__(self)
        return attributes

    @__dict__.setter
    def __dict__(self, attributes: dict[str, Any]) -> None:
        _ORDINARY_DICT.__set__(self, attributes)


def _lazy_attributes(cls: type) -> dict[str, LazyAttribute[Any]]:
    members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in members.items() if isinstance(value, LazyAttribute)}


def stored_attributes(instance: object) -> dict[str, Any]:
    """Return `vars(instance)` without building any lazy attribute."""
    return _ORDINARY_DICT.__get__(instance) if isinstance(instance, _HasDict) else vars(instance)


def can_be_lazy(instance: object) -> bool:
    """Return whether `__dict__` builds lazy attributes. A mixin that comes first prevents that."""
    owner = next(cls for cls in type(instance).__mro__ if "__dict__" in vars(cls))
    return owner is HasLazyAttributes


def reset(instance: object, *names: str) -> None:
    """Forget the values of lazy attributes, so that they are built again when read."""
    for name in names:
        stored_attributes(instance).pop(name, None)


def is_untouched(instance: object, *names: str) -> bool:
    """Return whether none of these lazy attributes has been read or assigned."""
    return stored_attributes(instance).keys().isdisjoint(names)


def missing_attribute(instance: object, name: str) -> AttributeError:
    """Return the error that Python gives for an attribute that does not exist."""
    return AttributeError(f"{type(instance).__name__!r} object has no attribute {name!r}")


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would otherwise double the time to build many dicts."""
    if not gc.isenabled():  # The program disabled it, or another thread that will enable it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
