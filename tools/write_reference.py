"""Write the API reference from the docstrings, and the command reference from the parser.

Run it from the root of the checkout, with boxscore installed. The pages are committed, so that they
can be read without building the site, and CI fails if they are out of date.
"""

import argparse
import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from boxscore.cli.parser import build_parser

DOCS = Path("docs")
NOTICE = "<!-- tools/write_reference.py writes this page. Edit the source, and run it again. -->"
PUBLIC_MODULES = ("boxscore", "boxscore.masks", "boxscore.report")
PAGES = {
    "detection": ("Detection", ("detection", "curves")),
    "boxes": ("Boxes and masks", ("boxes", "masks")),
    "segmentation": ("Segmentation", ("segmentation",)),
    "generation": ("Generated images", ("generation",)),
    "calibration": ("Calibration", ("calibration",)),
    "report": ("Reports and plots", ("report",)),
    "common": ("Common to all metrics", ()),
}
"""For each page, its title and the subpackages that it covers. The last takes all the rest."""

SECTIONS = "Args|Attributes|Returns|Yields|Raises"


def public_objects() -> dict[Any, str]:
    """Return each public function and class, and the shortest name that imports it."""
    names: dict[Any, str] = {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            if callable(value := getattr(module, name)):
                names.setdefault(value, f"{module.__name__}.{name}".removeprefix("boxscore."))
    return names


def with_bases(names: dict[Any, str]) -> dict[Any, str]:
    """Add the base classes that give the public ones methods, so that those are shown once."""
    classes = [value for value in names if inspect.isclass(value)]
    bases = {base: base.__name__ for cls in classes for base in documented_bases(cls)}
    return names | {base: name for base, name in bases.items() if base not in names}


def documented_bases(cls: type) -> list[type]:
    own = [base for base in cls.__mro__[1:] if base.__module__.startswith("boxscore")]
    return [base for base in own if any(members(base))]


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the documented public methods and properties that a class itself defines."""
    for name, member in vars(cls).items():
        is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_code and member.__doc__ and not name.startswith("_"):
            yield name, member


def page_of(value: Any) -> str:
    subpackage = value.__module__.removeprefix("boxscore.").partition(".")[0]
    return next((page for page, (_, parts) in PAGES.items() if subpackage in parts), "common")


def signature(name: str, function: Any) -> str:
    """Return a function's parameters as its source has them, with the values of their defaults."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    arguments = [node for node in ast.walk(definition.args) if isinstance(node, ast.arg)]
    written = {argument.arg: argument.annotation for argument in arguments}
    parts = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            parts.append(f"*{parameter.name}")
        elif parameter.kind is parameter.VAR_KEYWORD:
            parts.append(f"**{parameter.name}")
        elif parameter.name != "self":
            if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in parts):
                parts.append("*")
            annotation = type_name(written[parameter.name])
            parts.append(f"{parameter.name}: {annotation}{default_text(parameter)}")
    returns = "" if definition.name == "__init__" else f" -> {type_name(definition.returns)}"
    line = f"{name}({', '.join(parts)}){returns}"
    if len(line) > 90:
        line = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){returns}"])
    return f"```py\n{line}\n```"


def default_text(parameter: inspect.Parameter) -> str:
    value = parameter.default
    if value is parameter.empty:
        return ""
    return f" = {value.__name__ if inspect.isclass(value) else repr(value)}"


def type_name(annotation: ast.expr | None) -> str:
    assert annotation is not None
    return ast.unparse(annotation).strip("'")


def as_markdown(docstring: str) -> str:
    """Turn a docstring's sections into lists, and its examples into blocks of code."""
    prose, _, example = inspect.cleandoc(docstring).partition("\n>>> ")
    prose = re.sub(rf"^({SECTIONS}):\n((?:(?:    .*)?\n?)+)", section, prose, flags=re.M)
    example = re.sub(r" *# doctest: .*|<BLANKLINE>", "", example)
    return prose.strip() + (f"\n\n```pycon\n>>> {example}\n```" if example else "")


def section(match: re.Match[str]) -> str:
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title in ("Returns", "Yields"):
        return f"**{title}.** {' '.join(body.split())}\n\n"
    entries = [" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=\S)", body)]
    items = [f"- `{names.replace(', ', '`, `')}`: {text}" for names, _, text in entries]
    return f"**{'Arguments' if title == 'Args' else title}**\n\n" + "\n".join(items) + "\n\n"


def describe(value: Any, name: str, is_public: bool) -> Iterator[str]:
    """Yield the paragraphs about one function or class."""
    yield f"## {name}"
    if not inspect.isclass(value):
        yield signature(name, value)
    elif "\n    Args:\n" in value.__doc__ and is_public:
        yield signature(name, value.__init__)
    yield as_markdown(value.__doc__) if is_public else inspect.getdoc(value).partition("\n")[0]
    if not inspect.isclass(value):
        return
    if bases := documented_bases(value):
        links = [f"[{b.__name__}]({page_of(b)}.md#{b.__name__.lower()})" for b in bases]
        yield f"It also has the methods of {', '.join(links)}."
    for member_name, member in members(value):
        yield f"### {name}.{member_name}"
        if inspect.isfunction(member):
            yield signature(member_name, member)
        yield as_markdown(member.__doc__)


def api_pages() -> Iterator[tuple[Path, list[str]]]:
    public = public_objects()
    for page, (title, _) in PAGES.items():
        paragraphs = [f"# {title}"]
        for value, name in with_bases(public).items():
            if page_of(value) == page:
                paragraphs += describe(value, name, value in public)
        yield DOCS / "api" / f"{page}.md", paragraphs


def describe_command(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    """Yield the paragraphs about one command."""
    yield f"## boxscore {name}"
    for paragraph in str(parser.description).rstrip().split("\n\n"):
        paragraph = re.sub(r"^examples?:\n", "", paragraph)
        is_code = paragraph.startswith("  ")
        yield f"```text\n{textwrap.dedent(paragraph)}\n```" if is_code else paragraph
    # argparse has no public list of a parser's arguments or of their groups.
    for group in parser._action_groups:
        actions = [
            action
            for action in group._group_actions
            if action.help not in (None, argparse.SUPPRESS) and action.dest != "help"
        ]
        if actions:
            yield f"**{sentence(group.title)}** {group.description or ''}".rstrip()
            yield "\n".join(["| Argument | Meaning |", "|---|---|", *map(argument_row, actions)])


def argument_row(action: argparse.Action) -> str:
    meaning = sentence(action.help % vars(action)).replace("|", r"\|")
    if action.choices:
        meaning += f" One of {', '.join(f'`{choice}`' for choice in action.choices)}."
    return f"| `{usage(action)}` | {meaning} |"


def sentence(phrase: str) -> str:
    return f"{phrase[0].upper()}{phrase[1:]}."


def usage(action: argparse.Action) -> str:
    value = action.metavar or action.dest.upper()
    forms = {0: "", "?": f"[{value}]", "+": f"{value} ...", "*": f"[{value} ...]"}
    return f"{', '.join(action.option_strings)} {forms.get(action.nargs, value)}".strip()


def command_page() -> tuple[Path, list[str]]:
    paragraphs = ["# Commands", "[The overview](api.md#commands) says what they have in common."]
    *_, commands = build_parser()._actions
    for name, parser in commands.choices.items():
        paragraphs += describe_command(name, parser)
    return DOCS / "commands.md", paragraphs


def main() -> None:
    for path, (title, *paragraphs) in *api_pages(), command_page():
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n\n".join([title, NOTICE, *paragraphs]) + "\n", "utf-8")


if __name__ == "__main__":
    main()
