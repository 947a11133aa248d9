"""Check whether the detections number their classes or images otherwise than the ground truth."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from boxscore._utils.arrays import Array
from boxscore._utils.errors import option
from boxscore._utils.stems import bare_stem
from boxscore.detection.checks.evidence import OtherIds, Reading, Strength, best_other_reading
from boxscore.detection.checks.suspicion import PREVIEW, Suspicion
from boxscore.detection.data.align import Alignment
from boxscore.detection.data.classes import renumbered_classes
from boxscore.detection.data.columns import Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.ids import (
    index_by_id,
    row_indices,
)
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.protocols import Protocol


def check_numbering(
    data: PairedData,
    protocol: Protocol,
    known_categories: Collection[Id] | None,
    alignment: Alignment | None,
    *,
    is_poor: bool,
) -> Iterator[Suspicion]:
    """Search for a usual mix-up of class or image ids under which the model would be a good one.

    If the AP `is_poor`, the search also covers classes in any other order.
    """
    truth, detections = data.objects.dataset, data.detections.dataset
    if not len(truth) or not len(detections):
        return
    may_renumber, may_be_stems = not protocol.class_agnostic, True
    if alignment is not None:
        options, detections = alignment.options, alignment.images.detections
        may_renumber = may_renumber and options.class_map is None
        may_be_stems = options.pair_images_by is None and not alignment.images.by_stem
        if truth.categories and options.categories is None:
            known_categories = {category["id"] for category in truth.categories}

    renumbered = _other_numberings(data, detections, known_categories) if may_renumber else {}
    image_by_stem = _image_by_stem(data) if may_be_stems else None
    may_be_reordered = may_renumber and is_poor
    if not renumbered and image_by_stem is None and not may_be_reordered:
        return
    classes = detections.annotations.ids("category_id")
    other_ids = OtherIds(classes, renumbered, image_by_stem, may_be_reordered)
    if reading := best_other_reading(data, protocol, other_ids):
        message = _describe_reading(data, reading)
        if alignment is not None:
            message += f". {_advice_on_reading(reading)}"
        yield Suspicion(message, is_strong=reading.strength == Strength.STRONG)


def _other_numberings(
    data: PairedData, detections: Dataset, known: Collection[Id] | None
) -> dict[str, list[Id]]:
    """Return the renumberings that change something, and give only categories that are `known`."""
    current = list(data.detections.columns.ids("category_id").values)
    return {
        name: ids
        for name, ids in renumbered_classes(data.objects.dataset, detections).items()
        if ids != current and (known is None or all(value in known for value in ids))
    }


def _image_by_stem(data: PairedData) -> Array | None:
    """Return the index of each detection's image, if its id is taken for the stem of a file.

    Returns None if the stems are not numbers, or are the ids anyway.
    """
    images = data.objects.dataset.images
    if images is None or "file_name" in images.faults:
        return None
    names = file_names(data.objects.dataset)
    # Most datasets have stems that equal their ids, or that are not numbers.
    preview = [(image, _number_in_stem(name)) for image, name in islice(names.items(), PREVIEW)]
    if all(number in (None, image) for image, number in preview):
        return None
    index = index_by_id(data.image_ids)
    numbers = {image: _number_in_stem(names[image]) for image in index if image in names}
    index_by_stem: dict[Id, int] = {
        number: index[image] for image, number in numbers.items() if number is not None
    }
    return row_indices(data.detections.columns.ids("image_id"), index_by_stem)


def _number_in_stem(name: Id) -> int | None:
    stem = bare_stem(name)
    return int(stem) if stem.isdecimal() and len(stem) < 19 else None


def _describe_reading(data: PairedData, reading: Reading) -> str:
    source, truth = data.detections.dataset.source, data.objects.dataset.source
    if not reading.by_stem:
        return (
            f"{source}: the classes seem to be numbered otherwise than in {truth}. Of "
            f"{reading.sample_size} confident detections on an object, {reading.current_hits} have "
            f"its class, and {reading.hits} would under {_describe_class_map(reading)}"
        )
    renumbering = f" and {reading.class_map!r} for the classes" if reading.class_map else ""
    return (
        f"{source}: the image ids seem to be the stems of the file names in {truth}, not its ids. "
        f"Of {reading.sample_size} objects, {reading.current_hits} are found by id, and "
        f"{reading.hits} would be by stem{renumbering}"
    )


def _describe_class_map(reading: Reading) -> str:
    if not isinstance(reading.class_map, Mapping):
        return repr(reading.class_map)
    moved = ((own, true) for own, true in reading.class_map.items() if own != true)
    return f"another order, which includes {dict(islice(moved, 4))}"


def _advice_on_reading(reading: Reading) -> str:
    if isinstance(reading.class_map, Mapping):
        return (
            f"Name the classes with {option('names')}, or pair them with {option('class_map')}; "
            "'same' pairs equal numbers"
        )
    if not reading.by_stem:
        return f"Say which numbering holds with {option('class_map')}; 'same' pairs equal numbers"
    advice = f"Say which holds, 'stem' or 'id', with {option('pair_images_by')}"
    return f"{advice}, and give {option('class_map')}" if reading.class_map else advice
