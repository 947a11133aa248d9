"""Which class each label of a semantic map stands for."""

import operator
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, check_all
from boxscore._utils.errors import InputError, as_count

MAX_CLASSES = 4096
"""The confusion matrix is dense: at this size it takes 134 MB."""

REMAPPABLE = range(-1000, 64_000)
"""The labels that a remapping may list. The core numbers them in 16 bits."""

USUAL_IGNORE_INDEX = 255

IgnoreIndex: TypeAlias = int | Literal["auto"] | None
Remap: TypeAlias = Mapping[int, int | None]
RemapPairs: TypeAlias = tuple[tuple[int, int | None], ...]
"""The checked items of a `Remap`, by ascending label."""


class LabelTable(NamedTuple):
    """The classes of the labels from `lowest` up, then of one `outlier`, then of all others.

    `num_classes` stands for no class, and `num_classes + 1` for a label that is not valid.
    """

    lowest: int
    outlier: int
    classes: Array


class LabelRules:
    """The checked options of mean IoU, which `mean_iou` describes."""

    ignore_index: int | None = None
    exclude: tuple[int, ...] = ()
    remap_target: RemapPairs = ()
    remap_pred: RemapPairs = ()
    class_names: list[str] | None = None

    def __init__(
        self,
        num_classes: int,
        ignore_index: IgnoreIndex,
        exclude: Collection[int],
        reduce_zero_label: bool,
        remap_target: Remap | None,
        remap_pred: Remap | None,
        class_names: Sequence[str] | None,
    ) -> None:
        self.num_classes = num_classes = as_count(num_classes, "num_classes")
        if num_classes > MAX_CLASSES:
            raise InputError(f"num_classes must be at most {MAX_CLASSES}, got {num_classes}")
        self.reduce_zero_label = bool(reduce_zero_label)
        self.ignores_by_default = isinstance(ignore_index, str) and ignore_index == "auto"
        labels_in_use = num_classes + self.reduce_zero_label
        if not self.ignores_by_default:
            self.ignore_index = self._checked_ignore_index(ignore_index, labels_in_use)
        elif labels_in_use <= USUAL_IGNORE_INDEX:
            self.ignore_index = USUAL_IGNORE_INDEX
        if type(exclude) is not tuple or exclude:
            self.exclude = self._checked_exclude(exclude)
        if remap_target is not None:
            self.remap_target = self._checked_remap(remap_target, "remap_target")
        if remap_pred is not None:
            self.remap_pred = self._checked_remap(remap_pred, "remap_pred")
        if class_names is not None:
            self.class_names = self._checked_names(class_names)
        self.tables = _tables(
            num_classes,
            self.ignore_index,
            self.reduce_zero_label,
            self.remap_target,
            self.remap_pred,
        )

    def settings(self) -> dict[str, Any]:
        """The options that decide the figures."""
        return {
            "num_classes": self.num_classes,
            "ignore_index": self.ignore_index,
            "exclude": list(self.exclude),
            "reduce_zero_label": self.reduce_zero_label,
            "remap_target": {str(old): new for old, new in self.remap_target},
            "remap_pred": {str(old): new for old, new in self.remap_pred},
        }

    def check_labels(self, labels: Array, table: LabelTable, name: str) -> None:
        """Raise an error that quotes the first label to which `table` gives no meaning."""
        known = np.append(np.arange(len(table.classes) - 2) + table.lowest, table.outlier)
        valid = np.unique(known[table.classes[:-1] <= self.num_classes])
        stretches = np.split(valid, np.flatnonzero(np.diff(valid) != 1) + 1)
        listed = ", ".join(f"{s[0]} to {s[-1]}" if len(s) > 1 else f"{s[0]}" for s in stretches)
        limits = np.iinfo(labels.dtype)  # numpy 1.26 cannot look uint64 up among int64
        possible = [label for label in valid.tolist() if limits.min <= label <= limits.max]
        is_valid = np.isin(labels, np.array(possible, labels.dtype))
        check_all(is_valid, labels, name, f"the labels {listed}")

    def _checked_ignore_index(self, ignore_index: IgnoreIndex, in_use: int) -> int | None:
        if ignore_index is None:
            return None
        index = as_whole(ignore_index, "ignore_index")
        if self.reduce_zero_label and 0 <= index < in_use:
            raise InputError(
                f"ignore_index {index} could mean a label before or after reduce_zero_label, which "
                "itself ignores label 0; to ignore another class, remap it"
            )
        return index

    def _checked_exclude(self, exclude: Collection[int]) -> tuple[int, ...]:
        if not hasattr(exclude, "__iter__"):
            raise InputError(f"exclude must be a list of classes, got {exclude!r}")
        checked = {self._checked_class(label, "each class in exclude") for label in exclude}
        return tuple(sorted(checked))

    def _checked_remap(self, remap: Remap, name: str) -> RemapPairs:
        if not isinstance(remap, Mapping):
            raise InputError(f"{name} must be a dict from labels to classes, got {remap!r}")
        checked: dict[int, int | None] = {}
        for key, new in remap.items():
            old = as_whole(key, f"each key of {name}")
            if old not in REMAPPABLE:
                limits = f"{REMAPPABLE[0]} to {REMAPPABLE[-1]}"
                raise InputError(f"the keys of {name} must lie from {limits}, got {old}")
            is_ignored = new is None or as_whole(new, f"{name}[{old}]") in (-1, self.ignore_index)
            checked[old] = None if is_ignored else self._checked_class(new, f"{name}[{old}]")
        return tuple(sorted(checked.items()))

    def _checked_class(self, value: object, name: str) -> int:
        label = as_whole(value, name)
        if not 0 <= label < self.num_classes:
            raise InputError(f"{name} must lie from 0 to {self.num_classes - 1}, got {label}")
        return label

    def _checked_names(self, names: Sequence[str]) -> list[str]:
        if isinstance(names, str | Mapping | set | frozenset) or not isinstance(names, Collection):
            raise InputError(f"class_names must be a list in the order of classes, got {names!r}")
        if len(names) != self.num_classes:
            raise InputError(f"got {len(names)} class names for {self.num_classes} classes")
        return [str(name) for name in names]


@lru_cache(maxsize=8)  # a loop over small images would spend a fifth of its time here
def _tables(
    num_classes: int, ignored: int | None, shift: bool, of_target: RemapPairs, of_pred: RemapPairs
) -> tuple[LabelTable, LabelTable]:
    target = _tabulate(num_classes, ignored, shift, of_target)
    return target, _tabulate(num_classes, ignored, False, of_pred)


def _tabulate(num_classes: int, ignored: int | None, shift: bool, remap: RemapPairs) -> LabelTable:
    """Tabulate labels that are lowered by `shift` and then remapped."""
    no_class, invalid = num_classes, num_classes + 1
    lowest = min(0, remap[0][0] + shift) if remap else 0
    span = max(num_classes - 1, remap[-1][0] if remap else 0) + 1 + shift - lowest
    classes = np.full(span + 2, invalid, np.uint16)
    classes[shift - lowest : shift - lowest + num_classes] = np.arange(num_classes)
    classes[span] = no_class
    if ignored is not None and 0 <= ignored - lowest < span:
        classes[ignored - lowest] = no_class
    for old, new in remap:
        classes[old + shift - lowest] = no_class if new is None else new
    if shift:
        classes[-lowest] = no_class
    return LabelTable(lowest, lowest if ignored is None else ignored, classes)


def as_whole(value: Any, name: str) -> int:
    """Return an integer of any kind, or a float that holds one, as an int that fits 64 bits."""
    try:
        whole = operator.index(int(value) if isinstance(value, float) and value % 1 == 0 else value)
    except TypeError:
        raise InputError(f"{name} must be an integer, got {value!r}") from None
    if not -(2**63) <= whole < 2**63:
        raise InputError(f"{name} must fit in 64 bits, got {whole}")
    return whole
