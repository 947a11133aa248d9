"""Every public function, class and method documents its arguments and result, and has real types.

The pycocotools drop-in is left out, because its interface is that of pycocotools.
"""

import inspect
import re
import typing
from types import UnionType

import pytest

import boxscore
from boxscore import masks, report
from boxscore._utils.results import Result


def public_objects():
    """Yield the name and object of each function and class that the manual offers."""
    for module in boxscore, masks, report:
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


def public_methods(cls):
    """Yield the methods that boxscore itself defines for a class, inherited ones included."""
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        module = getattr(method, "__module__", None) or ""
        if not name.startswith("_") and module.startswith("boxscore"):
            yield method.__qualname__, method


OBJECTS = dict(public_objects())
CLASSES = {name: value for name, value in OBJECTS.items() if inspect.isclass(value)}
ROUTINES = {name: value for name, value in OBJECTS.items() if name not in CLASSES}
for public_class in CLASSES.values():
    ROUTINES.update(public_methods(public_class))


def section(docstring, title):
    match = re.search(rf"^{title}:\n((?:(?:    .*)?\n?)+)", docstring, re.M)
    return match[1] if match else ""


def undocumented(function, text):
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"\b{name}\b[\w, *]*:", text)]


def is_any(annotation):
    """Whether a type is `Any` or a union with it. The values of a dict of JSON may be `Any`."""
    if isinstance(annotation, str):
        return "Any" in annotation.split(" | ")
    if typing.get_origin(annotation) in (typing.Union, UnionType):
        return any(map(is_any, typing.get_args(annotation)))
    return annotation is typing.Any


def vague_types(function):
    signature = inspect.signature(function)
    types = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    types["return"] = signature.return_annotation
    return [
        name
        for name, annotation in types.items()
        if name not in ("self", "cls") and (is_any(annotation) or annotation is signature.empty)
    ]


@pytest.mark.parametrize("name", OBJECTS)
def test_it_has_an_example(name):
    assert ">>> " in (OBJECTS[name].__doc__ or "")


@pytest.mark.parametrize("name", ROUTINES)
def test_a_function_explains_its_arguments_and_result(name):
    function = ROUTINES[name]
    docstring = inspect.getdoc(function)
    assert docstring
    assert undocumented(function, section(docstring, "Args")) == []
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert section(docstring, "Returns")
    assert vague_types(function) == []


@pytest.mark.parametrize(
    "name", [name for name, cls in CLASSES.items() if not issubclass(cls, Result | Exception)]
)
def test_a_class_explains_its_arguments(name):
    cls = CLASSES[name]
    docstring = inspect.getdoc(cls)
    assert undocumented(cls, section(docstring, "Args") + section(docstring, "Attributes")) == []
    assert set(vague_types(cls)) <= {"return"}
