"""Open Images' verified image labels and class hierarchy, which go with its table of boxes."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.csv_files import read_csv
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore._utils.stems import bare_stem
from boxscore.detection.data.columns import Column, Columns, Id, Ids, Lists, Masks, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.ids import format_ids, recode
from boxscore.detection.formats import load
from boxscore.detection.formats.coco.fields import SHAPES
from boxscore.detection.formats.open_images.hierarchy import Hierarchy, read_hierarchy

_IMAGE, _CLASS, _CONFIDENCE = _HEADINGS = "ImageID", "LabelName", "Confidence"


def read_open_images(
    source: object,
    *,
    image_labels: PathLike | None = None,
    hierarchy: PathLike | Mapping[str, object] | None = None,
) -> Dataset:
    """Read ground truth with its verified image labels and its hierarchy, for "open-images".

    Both files name a class by its id or name in `source`, and an image by its id or file's stem.

    Args:
        source: The boxes: Open Images' CSV file, or any other ground truth that `evaluate` takes.
        image_labels: A CSV file with the columns ImageID, LabelName and Confidence, which is 1 if
            the class is in the image and 0 if it is not. A class is then scored only in the images
            that have a label or a box of it.
        hierarchy: A JSON file, or its content: a tree of LabelName and Subcategory. A box or a
            positive label then also stands for the ancestors of its class, and a negative label for
            the descendants. Boxes that were expanded already stay as they are.

    Returns:
        The ground truth. The boxes of ancestors follow those of `source`.

    Raises:
        InputError: A file is malformed, or has none of the ground truth's images or classes.

    >>> dog = {"image_id": 1, "category_id": "dog", "bbox": [0, 0, 4, 2]}
    >>> animal = {"LabelName": "animal", "Subcategory": [{"LabelName": "dog"}]}
    >>> read_open_images([dog], hierarchy={"LabelName": "entity", "Subcategory": [animal]})
    <Dataset source: 2 annotations>
    """
    truth = load(source, "source", (*SHAPES, "id"))
    classes = _ClassLookup(truth)
    tree = Hierarchy({}, {}, "")
    if hierarchy is not None:
        tree = read_hierarchy(hierarchy, classes.by_label)
        _check_shares("classes", tree.ancestors, classes.by_label, tree.source, truth)
        truth = _with_ancestors(truth, tree, classes)
    if image_labels is not None:
        truth = replace(truth, image_labels=_read_labels(image_labels, truth, tree, classes))
    return truth


class _ClassLookup:
    """Finds the ground truth's category for the label of a class."""

    def __init__(self, truth: Dataset) -> None:
        ids = [each["id"] for each in truth.categories or ()]
        ids = ids or list(truth.annotations.ids("category_id").values)
        self._names = truth.class_names()
        self.by_label: dict[str, Id] = {name: value for value, name in self._names.items()}
        self.by_label |= {str(value): value for value in ids}
        self._takes_new = not truth.categories and all(isinstance(value, str) for value in ids)

    def labels_of(self, category: Id) -> list[str]:
        """Return the labels that may stand for a category."""
        return [str(category), self._names.get(category, str(category))]

    def find(self, labels: Sequence[str]) -> list[Id]:
        """Return the categories of some labels, without those that the ground truth cannot have."""
        known = labels if self._takes_new else filter(self.by_label.__contains__, labels)
        return [self.by_label.get(label, label) for label in known]


@dataclass(frozen=True, eq=False)
class _CopiedOrigin(Origin):
    original: Origin
    rows: Array

    def of(self, row: int) -> str:
        return self.original.of(int(self.rows[row]))


def _with_ancestors(truth: Dataset, tree: Hierarchy, classes: _ClassLookup) -> Dataset:
    """Add a copy of each object for each ancestor of its class."""
    annotations = truth.annotations
    categories = annotations.ids("category_id")
    ancestors = []
    for category in categories.values:
        label = next(filter(tree.ancestors.__contains__, classes.labels_of(category)), "")
        ancestors.append(classes.find(tree.ancestors.get(label, ())))
    copied, new_categories = _spread(categories.codes, ancestors)

    rows = np.concatenate([np.arange(annotations.size), copied])
    codes = np.concatenate([categories.codes, new_categories.codes + len(categories.values)])
    values = [*categories.values, *new_categories.values]
    expanded = replace(truth, annotations=_take_rows(annotations, rows))
    expanded = expanded.with_columns(category_id=recode(Ids(codes, values), values))
    has_new_classes = not set(new_categories.values) <= set(categories.values)
    if has_new_classes or not _are_repeats(expanded.annotations, annotations.size):
        return expanded
    return truth


def _are_repeats(annotations: Columns, first: int) -> bool:
    """Tell whether each record from `first` on has the image, class and box of an earlier one."""
    codes = [annotations.ids(field).codes for field in ("image_id", "category_id")]
    boxes = annotations.rows("bbox", 4, "4 numbers", np.zeros(annotations.size, bool))
    keys = np.column_stack([*codes, boxes])
    keys = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    return set(keys[:first].tolist()).issuperset(keys[first:].tolist())


def _read_labels(path: PathLike, truth: Dataset, tree: Hierarchy, classes: _ClassLookup) -> Columns:
    """Return the image and category of each label, and of each that the hierarchy implies."""
    table = read_csv(path, _HEADINGS)
    images = Ids(*table.encoded(table.require(_IMAGE)))
    codes, labels = table.encoded(table.require(_CLASS))
    confidence = table.numbers(table.require(_CONFIDENCE))
    if (is_guess := (confidence != 0) & (confidence != 1)).any():
        row = int(is_guess.argmax())
        cause = f"a verified label has a Confidence of 0 or 1, got {confidence[row]:g}"
        raise table.error(row, f"{cause}. Give the labels that people verified")

    true_ids = (
        truth.images.ids("id") if truth.images else truth.annotations.ids("image_id")
    ).values
    image_by_label = {bare_stem(name): image for image, name in file_names(truth).items()}
    image_by_label |= {str(image): image for image in true_ids}
    _check_shares("images", images.values, image_by_label, table.path, truth)
    _check_shares("classes", [*labels, *tree.ancestors], classes.by_label, table.path, truth)
    images = recode(images, [image_by_label.get(str(label), label) for label in images.values])

    implied = [
        classes.find([label, *relatives.get(label, ())])
        for label in labels
        for relatives in (tree.descendants, tree.ancestors)
    ]
    rows, categories = _spread(2 * codes + (confidence == 1), implied)
    columns = {"image_id": images._replace(codes=images.codes[rows]), "category_id": categories}
    return Columns(Origin(os.fspath(path), "labels"), len(rows), columns)


def _check_shares(
    what: str, labels: Collection[Id], known: Collection[Id], source: str, truth: Dataset
) -> None:
    if known and set(known).isdisjoint(labels):
        raise InputError(
            f"{source}: has none of the {what} of {truth.source} ({format_ids(known, 4)}), but "
            f"{format_ids(set(labels), 4) or 'is empty'}"
        )


def _spread(codes: Array, ids_by_code: Sequence[Sequence[Id]]) -> tuple[Array, Ids]:
    """Repeat each row for each of the ids of its code. Return the rows, and those ids."""
    listed = Ids.from_values(value for ids in ids_by_code for value in ids)
    lengths = np.array([len(ids) for ids in ids_by_code], np.intp)
    rows = np.arange(len(codes)).repeat(lengths[codes])
    return rows, listed._replace(codes=listed.codes[_entries_of(codes, lengths)])


def _entries_of(rows: Array, lengths: Array) -> Array:
    """Return the indices of the entries of some lists, given the lengths of all lists."""
    chosen = lengths[rows]
    return np.arange(chosen.sum()) + np.repeat(lengths.cumsum()[rows] - chosen.cumsum(), chosen)


def _take_rows(table: Columns, rows: Array) -> Columns:
    """Return some rows of a table. They must begin with all of its own, in order."""

    def take(column: Column) -> Column:
        if isinstance(column, Ids):
            return column._replace(codes=column.codes[rows])
        if isinstance(column, Lists):
            return Lists(column.values[_entries_of(rows, column.lengths)], column.lengths[rows])
        if isinstance(column, Masks):
            return column._replace(entries=column.entries[rows])
        return column[rows]

    return Columns(
        _CopiedOrigin(table.origin.source, table.origin.section, table.origin, rows),
        len(rows),
        {name: take(column) for name, column in table.columns.items()},
        {name: np.flatnonzero(np.isin(rows, lacking)) for name, lacking in table.missing.items()},
        table.faults,
    )
