"""The options of mean IoU, which say what class each label of a map stands for."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, as_count
from boxscore.segmentation.id_tables import IdTable
from boxscore.segmentation.inputs import as_int64

MAX_CLASSES = 4096
"""The confusion matrix is dense, and at this size it takes 134 MB."""

REMAPPABLE = range(-1000, 64_000)
"""The labels that a remapping may list. The core gives them 16-bit codes."""

USUAL_IGNORE_INDEX = 255

IgnoreIndex: TypeAlias = int | Literal["auto"] | None
Remap: TypeAlias = Mapping[int, int | None]


class LabelTable(NamedTuple):
    """The class of every label, in the form that the core looks up.

    `classes` has an entry for each label from `lowest` up, then one for the label `outlier`, and
    a last one for all other labels. The outlier is the ignore index, which may lie far from the
    rest. An entry is a class, `num_classes` if the label is ignored, or `num_classes + 1` if the
    label is not valid.
    """

    lowest: int
    outlier: int
    classes: Array

    def valid_labels(self) -> Array:
        """Return, in order, the labels that are either a class or ignored."""
        labels = np.append(self.lowest + np.arange(len(self.classes) - 2), self.outlier)
        invalid = self.classes[-1]
        return np.unique(labels[self.classes[:-1] != invalid])

    def as_id_table(self) -> IdTable:
        """Return the class of each valid label, with `num_classes` for those that are ignored."""
        labels = self.valid_labels()
        outlier_code = len(self.classes) - 2
        is_inside = (labels >= self.lowest) & (labels < self.lowest + outlier_code)
        codes = np.where(is_inside, labels - self.lowest, outlier_code)
        return IdTable(labels.astype(np.int64), self.classes[codes].astype(np.int32))


class LabelRules:
    """The checked options of `mean_iou`, and the label tables that follow from them."""

    def __init__(
        self,
        num_classes: int,
        *,
        ignore_index: IgnoreIndex = "auto",
        exclude: Collection[int] = (),
        reduce_zero_label: bool = False,
        remap_target: Remap | None = None,
        remap_pred: Remap | None = None,
        class_names: Sequence[str] | None = None,
        dilation_ratio: float | None = None,
    ) -> None:
        self.num_classes = as_count(num_classes, "num_classes")
        if self.num_classes > MAX_CLASSES:
            raise InputError(f"num_classes must be at most {MAX_CLASSES}, got {num_classes}")
        self.reduce_zero_label = bool(reduce_zero_label)
        self.ignore_index_is_auto = isinstance(ignore_index, str) and ignore_index == "auto"
        self.ignore_index = self._checked_ignore_index(ignore_index)
        self.exclude = self._checked_exclude(exclude)
        self.remap_target = self._checked_remap(remap_target, "remap_target")
        self.remap_pred = self._checked_remap(remap_pred, "remap_pred")
        self.class_names = self._checked_names(class_names)
        self.dilation_ratio = dilation_ratio  # None unless boundaries are scored.
        self.target_table = self._table_for(self.remap_target, self.reduce_zero_label)
        self.pred_table = self._table_for(self.remap_pred, reduce_zero_label=False)

    @property
    def has_bands(self) -> bool:
        return self.dilation_ratio is not None

    def settings(self) -> dict[str, object]:
        """Return the options that decide the figures, as plain values."""
        return {
            "num_classes": self.num_classes,
            "ignore_index": self.ignore_index,
            "exclude": list(self.exclude),
            "reduce_zero_label": self.reduce_zero_label,
            "remap_target": {str(old): new for old, new in self.remap_target.items()},
            "remap_pred": {str(old): new for old, new in self.remap_pred.items()},
            **({"dilation_ratio": self.dilation_ratio} if self.has_bands else {}),
        }

    def _table_for(self, remap: Remap, reduce_zero_label: bool) -> LabelTable:
        pairs = tuple(remap.items())
        return _build_table(self.num_classes, self.ignore_index, reduce_zero_label, pairs)

    def _checked_ignore_index(self, ignore_index: IgnoreIndex) -> int | None:
        class_labels = range(self.num_classes + self.reduce_zero_label)
        if self.ignore_index_is_auto:
            return None if USUAL_IGNORE_INDEX in class_labels else USUAL_IGNORE_INDEX
        if ignore_index is None:
            return None
        label = as_int64(ignore_index, "ignore_index")
        if self.reduce_zero_label and label in class_labels:
            raise InputError(
                f"ignore_index {label} could mean a label before or after reduce_zero_label, which "
                "itself ignores label 0; to ignore another class, remap it"
            )
        return label

    def _checked_exclude(self, exclude: Collection[int]) -> list[int]:
        if not hasattr(exclude, "__iter__"):
            raise InputError(f"exclude must be a list of classes, got {exclude!r}")
        return sorted({self._checked_class(item, "each class in exclude") for item in exclude})

    def _checked_remap(self, remap: Remap | None, name: str) -> dict[int, int | None]:
        """Return the remapping in the order of its labels, with None for each ignored one."""
        if remap is None:
            return {}
        if not isinstance(remap, Mapping):
            raise InputError(f"{name} must be a dict from labels to classes, got {remap!r}")
        checked: dict[int, int | None] = {}
        for key, new in remap.items():
            old = as_int64(key, f"each key of {name}")
            if old not in REMAPPABLE:
                limits = f"{REMAPPABLE[0]} to {REMAPPABLE[-1]}"
                raise InputError(f"the keys of {name} must lie from {limits}, got {old}")
            if new is None or as_int64(new, f"{name}[{old}]") in (-1, self.ignore_index):
                checked[old] = None
            else:
                checked[old] = self._checked_class(new, f"{name}[{old}]")
        return dict(sorted(checked.items()))

    def _checked_class(self, value: object, name: str) -> int:
        class_id = as_int64(value, name)
        if not 0 <= class_id < self.num_classes:
            raise InputError(f"{name} must lie from 0 to {self.num_classes - 1}, got {class_id}")
        return class_id

    def _checked_names(self, names: Sequence[str] | None) -> list[str] | None:
        if names is None:
            return None
        if isinstance(names, str | Mapping | set | frozenset) or not isinstance(names, Collection):
            raise InputError(f"class_names must be a list in the order of classes, got {names!r}")
        if len(names) != self.num_classes:
            raise InputError(f"got {len(names)} class names for {self.num_classes} classes")
        return [str(name) for name in names]


def names_by_class(
    names: Mapping[int, str],
    ignore_index: IgnoreIndex,
    reduce_zero_label: bool,
    remap: Remap | None,
) -> dict[int, str]:
    """Lower and remap the names of true labels as their pixels are, leaving out ignored ones."""
    is_auto = isinstance(ignore_index, str)
    ignored = USUAL_IGNORE_INDEX if is_auto else ignore_index
    remap = remap if isinstance(remap, Mapping) else {}
    if is_auto and max(names, default=0) > USUAL_IGNORE_INDEX + reduce_zero_label:
        ignored = None
    by_class: dict[int, str] = {}
    for label, name in names.items():
        if label == ignored and label not in remap:
            continue
        lowered = label - 1 if reduce_zero_label else label
        class_id = remap.get(lowered, lowered)
        if class_id is not None and class_id >= 0 and class_id != ignored:
            by_class.setdefault(class_id, name)
    return by_class


@lru_cache(maxsize=8)  # A loop over single images asks for the same tables again and again.
def _build_table(
    num_classes: int,
    ignore_index: int | None,
    reduce_zero_label: bool,
    remap: tuple[tuple[int, int | None], ...],
) -> LabelTable:
    """Tabulate the labels of one input, which are first lowered and then remapped."""
    ignored = num_classes
    invalid = num_classes + 1
    offset = 1 if reduce_zero_label else 0  # The label of class 0.
    remapped = [old + offset for old, _ in remap]
    lowest = min([0, *remapped])
    highest = max([num_classes - 1 + offset, *remapped])

    classes = np.full(highest - lowest + 3, invalid, np.uint16)
    first_class = offset - lowest
    classes[first_class : first_class + num_classes] = np.arange(num_classes)
    classes[-2] = ignored
    if ignore_index is not None and lowest <= ignore_index <= highest:
        classes[ignore_index - lowest] = ignored
    for old, new in remap:
        classes[old + offset - lowest] = ignored if new is None else new
    if reduce_zero_label:
        classes[0 - lowest] = ignored
    # An outlier among the listed labels has no effect.
    outlier = lowest if ignore_index is None else ignore_index
    return LabelTable(lowest, outlier, classes)
