"""Attributes that are built when touched, and telling whether a caller has replaced a method."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

_Class = TypeVar("_Class", bound=type)

_ORIGINALS: dict[str, object] = {}


class Deferred:
    """An attribute that `build(instance, name)` makes if it is read before it is assigned.

    From then on it is an ordinary entry of the instance's dict, and costs nothing to read.
    """

    def __init__(self, build: Callable[[Any, str], Any]) -> None:
        self._build = build

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        with collection_paused():
            return built(instance).setdefault(self._name, self._build(instance, self._name))


class _Plain:
    pass


_PLAIN_DICT = vars(_Plain)["__dict__"]


class Deferring(_Plain):
    """Reading `__dict__` builds every `Deferred` attribute, as wrappers copy it into their own."""

    @property
    def __dict__(self) -> dict[str, Any]:
        attributes = built(self)
        for name, member in _ORIGINALS.items():
            is_own = isinstance(member, Deferred) and getattr(type(self), name, None) is member
            if is_own and name not in attributes:
                with suppress(AttributeError):  # `getattr` would go on to a `__getattr__`
                    cast(Deferred, member).__get__(self)
        return attributes

    @__dict__.setter
    def __dict__(self, attributes: dict[str, Any]) -> None:
        _PLAIN_DICT.__set__(self, attributes)


def built(instance: object) -> dict[str, Any]:
    """`vars`, without building anything."""
    return _PLAIN_DICT.__get__(instance) if isinstance(instance, _Plain) else vars(instance)


def has_plain_dict(instance: object) -> bool:
    """Whether a mixin that comes first has taken the place of `Deferring.__dict__`."""
    return next(cls for cls in type(instance).__mro__ if "__dict__" in vars(cls)) is not Deferring


def defer(instance: object, *names: str) -> None:
    """Forget the values of `Deferred` attributes, so that they are built afresh."""
    for name in names:
        built(instance).pop(name, None)


def is_untouched(instance: object, *names: str) -> bool:
    return built(instance).keys().isdisjoint(names)


def with_hooks(cls: _Class) -> _Class:
    """Note a class's own methods and deferred attributes, for `is_replaced`."""
    _ORIGINALS.update(vars(cls))
    return cls


def is_replaced(instance: object, *names: str) -> bool:
    """Whether one of `names` is overridden, patched on a class or the instance, or foreign."""
    for name in names:
        member = getattr(type(instance), name, None)
        if member is not _ORIGINALS[name] or (callable(member) and name in built(instance)):
            return True
    return False


@contextmanager
def collection_paused() -> Iterator[None]:
    """Records hold no cycles, yet looking for some takes half the time of making many."""
    if not gc.isenabled():  # by the program, or by another thread that will enable it again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
