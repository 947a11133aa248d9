"""Errors for the parts of a library that its drop-in lacks."""

from typing import Any

from boxscore.cocoapi._overrides import is_overridden


class UnsupportedError(AttributeError, NotImplementedError):
    """A drop-in lacks a part of its original. As an `AttributeError`, it suits `hasattr` too."""


class Unsupported:
    """Stands for a member of an original class, and raises an error that names it when read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise UnsupportedError(
            f"boxscore's drop-in does not support {owner.__name__}.{self._name}. It has what is "
            "needed to load data and to score it"
        )


def check_not_overridden(instance: object, *names: str) -> None:
    """Raise an error if a subclass overrides a step that the drop-in would silently pass over."""
    for name in names:
        if is_overridden(instance, name):
            raise UnsupportedError(
                f"{type(instance).__name__} overrides {name}, which boxscore's drop-in does not "
                "support, since it matches all images at once"
            )
