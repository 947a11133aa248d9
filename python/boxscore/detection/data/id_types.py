"""Give each id one type, where a COCO file writes it both as a number and as text."""

from collections.abc import Sequence

from boxscore.detection.data.columns import Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import recode


def unify_id_types(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset]:
    """Respell ids such as 7 and "7" as they are listed, where one file has both types.

    A file with only numbers against one with only text is left as it is, and is an error later.
    """
    for field in "image_id", "category_id":
        is_truth_mixed = _has_both_types(truth, field)
        if is_truth_mixed:
            numbers = [value for value in _used(truth, field) if isinstance(value, int)]
            truth = _respelled(truth, field, _listed(truth, field) or numbers)
        if (is_truth_mixed and detections.format == "coco") or _has_both_types(detections, field):
            known = _listed(detections, field) or _listed(truth, field) or _used(truth, field)
            detections = _respelled(detections, field, known)
    return truth, detections


def _has_both_types(dataset: Dataset, field: str) -> bool:
    if dataset.format != "coco":
        return False
    return len({*map(type, _listed(dataset, field)), *map(type, _used(dataset, field))}) > 1


def _listed(dataset: Dataset, field: str) -> Sequence[Id]:
    if field == "category_id":
        return [category["id"] for category in dataset.categories or ()]
    return dataset.images.ids("id").values if dataset.images else ()


def _used(dataset: Dataset, field: str) -> Sequence[Id]:
    return dataset.annotations.ids(field).values


def _respelled(dataset: Dataset, field: str, known: Sequence[Id]) -> Dataset:
    """Replace each id that is not `known` by the known one that prints the same."""
    exact, by_text = set(known), {str(value): value for value in known}
    ids = dataset.annotations.ids(field)
    values = [value if value in exact else by_text.get(str(value), value) for value in ids.values]
    return dataset.with_columns(**{field: recode(ids, values)}) if len(dataset) else dataset
