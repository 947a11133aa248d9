"""Open Images' hierarchy of classes: a JSON tree of `LabelName` and `Subcategory`."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, read_utf8

MAX_ANCESTORS = 256
"""Each box is copied once for each ancestor of its class. In Open Images there are at most 6."""


class Hierarchy(NamedTuple):
    """The relatives of each class, by label. A class may have several parents."""

    ancestors: Mapping[str, Sequence[str]]
    descendants: Mapping[str, Sequence[str]]
    source: str


def read_hierarchy(tree: PathLike | Mapping[str, object], known: Collection[str]) -> Hierarchy:
    """Read a tree. Its root, such as Entity, is a class only if it is among the `known` labels."""
    source = "hierarchy"
    root: Any = tree
    if isinstance(tree, str | os.PathLike):
        source = os.fspath(tree)
        text = read_utf8(tree)
        try:
            root = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source}: is not valid JSON: {error}") from None

    parents = _parents(root, source)
    if root["LabelName"] not in known:
        del parents[root["LabelName"]]
    try:
        parents_first = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise InputError(f"{source}: the class {error.args[1][0]!r} is its own ancestor") from None

    ancestors: dict[str, list[str]] = {}
    descendants: dict[str, list[str]] = {}
    for label in filter(parents.__contains__, parents_first):
        lines = [[parent, *ancestors[parent]] for parent in parents[label] if parent in parents]
        ancestors[label] = sorted({ancestor for line in lines for ancestor in line})
        if len(ancestors[label]) > MAX_ANCESTORS:
            raise InputError(f"{source}: the class {label!r} has over {MAX_ANCESTORS} ancestors")
        for ancestor in ancestors[label]:
            descendants.setdefault(ancestor, []).append(label)
    return Hierarchy(ancestors, descendants, source)


def _parents(root: object, source: str) -> dict[str, set[str]]:
    """Return the parents of each label. A `Part`, such as a wheel of a car, is not a child."""
    parents: dict[str, set[str]] = {}
    pending: list[tuple[Any, set[str]]] = [(root, set())]
    visited = set()
    while pending:
        node, parent = pending.pop()
        is_node = isinstance(node, Mapping) and isinstance(node.get("LabelName"), str)
        if not is_node or not isinstance(node.get("Subcategory", []), list):
            place = f"a Subcategory of {min(parent)!r}" if parent else "the root"
            raise InputError(
                f"{source}: {place} must be an object with a LabelName and any list Subcategory"
            )
        parents.setdefault(node["LabelName"], set()).update(parent)
        if id(node) not in visited:  # A tree in memory may hold one node several times.
            visited.add(id(node))
            pending += [(child, {node["LabelName"]}) for child in node.get("Subcategory", [])]
    return parents
