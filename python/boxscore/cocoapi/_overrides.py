"""Tell whether a caller has overridden a method, which must then be called as pycocotools would."""

from collections import defaultdict
from typing import TypeVar

from boxscore.cocoapi._attributes import stored_attributes

_Class = TypeVar("_Class", bound=type)

_original_members: defaultdict[str, dict[int, object]] = defaultdict(dict)
"""The members of each name in boxscore's own classes, by `id`, since not all can be hashed."""


def overridable(cls: _Class) -> _Class:
    """Record the methods and lazy attributes that a class defines, for `is_overridden`."""
    for name, member in vars(cls).items():
        _original_members[name][id(member)] = member
    return cls


def is_overridden(instance: object, *names: str) -> bool:
    """Return whether a subclass or a patch has replaced any of these members.

    It is also true for an instance of another library's class, such as pycocotools' own `COCO`.
    """
    for name in names:
        member = getattr(type(instance), name, None)
        if id(member) not in _original_members[name]:
            return True
        if callable(member) and name in stored_attributes(instance):
            return True
    return False
