"""Tell whether a caller has overridden a method, which must then be called as pycocotools would."""

from typing import TypeVar

from boxscore.cocoapi._attributes import stored_attributes

_Class = TypeVar("_Class", bound=type)

_original_members: dict[str, object] = {}


def overridable(cls: _Class) -> _Class:
    """Record the methods and lazy attributes that a class defines, for `is_overridden`."""
    _original_members.update(vars(cls))
    return cls


def is_overridden(instance: object, *names: str) -> bool:
    """Return whether a subclass or a patch has replaced any of these members.

    It is also true for an instance of another library's class, such as pycocotools' own `COCO`.
    """
    for name in names:
        member = getattr(type(instance), name, None)
        if member is not _original_members[name]:
            return True
        if callable(member) and name in stored_attributes(instance):
            return True
    return False
