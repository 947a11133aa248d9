"""A classifier's predictions in a CSV or TSV file, with a row for each sample."""

import re

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.csv_files import CsvTable, plain_heading, read_csv
from boxscore._utils.errors import InputError

_CONFIDENCE = ("confidence", "conf", "confidences", "max_prob")
_SCORES = (
    *_CONFIDENCE,
    "probability",
    "probabilities",
    "prob",
    "probs",
    "y_prob",
    "score",
    "scores",
)
_CORRECT = ("correct", "is_correct")
_LABELS = (
    "label",
    "labels",
    "target",
    "targets",
    "ground_truth",
    "true_label",
    "true_class",
    "y_true",
)
_PREDICTED = (
    "prediction",
    "predictions",
    "predicted",
    "pred",
    "predicted_label",
    "pred_label",
    "predicted_class",
    "y_pred",
)
_CLASS_PREFIXES = r"logits?|probabilit(?:y|ies)|probs?|p|scores?"


def read_predictions(
    path: str, scores: str | None, labels: str | None
) -> tuple[Array, Array, bool]:
    """Return the scores, the labels or whether each sample is correct, and whether they are logits.

    Args:
        path: The file.
        scores: The column of confidences, or what the column of each class begins with.
        labels: The column of labels, or of whether each prediction is correct.
    """
    given = [name for name in (scores, labels) if name]
    table = read_csv(path, [*given, *_SCORES, *_CORRECT, *_LABELS, *_PREDICTED])
    confidence = table.find(*([scores] if scores else _SCORES))
    truth = table.require(labels) if labels else table.find(*_CORRECT, *_LABELS)
    prefix, by_class = _class_columns(table, re.escape(scores) if scores else _CLASS_PREFIXES)
    true_class = truth if labels else table.find(*_LABELS)
    if by_class and true_class and not _is_among(true_class, _CORRECT):
        matrix = np.column_stack([table.numbers(heading) for heading in by_class.values()])
        return matrix, _class_indices(table, true_class, list(by_class)), "logit" in prefix
    if confidence is None or truth is None:
        option = "--scores" if confidence is None else "--labels"
        raise InputError(
            f"{path}: needs a header row such as confidence,correct or label,logit_0,logit_1, but "
            f"has {','.join(table.headings)[:300]!r}. Give {option} the name of its column"
        )
    return table.numbers(confidence), _correct(table, truth, confidence), False


def _class_columns(table: CsvTable, prefixes: str) -> tuple[str, dict[str, str]]:
    """Find columns such as logit_0, logit_1. Return their prefix, and their headings by class."""
    groups: dict[str, dict[str, str]] = {}
    for heading in table.headings:
        if match := re.fullmatch(rf"(?i)({prefixes})(?:[ _.-]|(?=\d))(.+)", heading):
            groups.setdefault(match[1].lower(), {})[match[2]] = heading
    groups = {prefix: columns for prefix, columns in groups.items() if len(columns) > 1}
    if len(groups) > 1:
        raise InputError(f"{table.path}: give --scores one of: {', '.join(groups)}")
    return next(iter(groups.items()), ("", {}))


def _class_indices(table: CsvTable, heading: str, classes: list[str]) -> Array:
    """Return the index among `classes` of each row's label, which is a class or else an index."""
    codes, texts = table.encoded(heading)
    index_of = {_class_key(name): index for index, name in enumerate(classes)}
    if not any(name.isdecimal() for name in classes):
        index_of |= {str(index): index for index in range(len(classes))}
    for code, text in enumerate(texts):
        if _class_key(text) not in index_of:
            cause = f"the {heading} {text[:60]!r} is not among the classes that have a column"
            raise table.error(int(np.argmax(codes == code)), cause)
    return np.array([index_of[_class_key(text)] for text in texts], np.int64)[codes]


def _correct(table: CsvTable, truth: str, confidence: str) -> Array:
    """Return the column `truth`, or whether it equals the predicted class if the table has that."""
    predicted = table.find(*_PREDICTED)
    if predicted in (None, confidence) or _is_among(truth, _CORRECT):
        return table.numbers(truth)
    true_classes, classes = (_class_keys(table, heading) for heading in (truth, predicted))
    if len({*true_classes, *classes}) <= 2 and not _is_among(confidence, _CONFIDENCE):
        raise InputError(
            f"{table.path}: if {confidence} is that of the predicted class, name it confidence. If "
            f"it is that of class 1, remove the column {predicted}"
        )
    if len(table) and set(true_classes).isdisjoint(classes):
        raise InputError(f"{table.path}: {truth} and {predicted} have no class in common")
    return true_classes == classes


def _class_keys(table: CsvTable, heading: str) -> Array:
    codes, texts = table.encoded(heading)
    if "" in texts:
        raise table.error(int(np.argmax(codes == texts.index(""))), f"{heading} is empty")
    return np.array([_class_key(text) for text in texts], object)[codes]


def _class_key(text: str) -> str:
    """Spell 7, 07 and 7.0 alike."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return number[1] if number else text


def _is_among(heading: str, names: tuple[str, ...]) -> bool:
    return plain_heading(heading) in map(plain_heading, names)
