"""Check for images and categories that the ground truth and the detections do not share."""

import re
import unicodedata
from collections.abc import Collection, Iterator

from boxscore._utils.errors import InputError, option
from boxscore._utils.stems import StemIndex, are_in_different_folders
from boxscore.detection.checks.suspicion import Suspicion
from boxscore.detection.data.align import Alignment, IdOptions
from boxscore.detection.data.columns import Id
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.ids import (
    differ_in_type,
    format_ids,
    unknown_id_cause,
)
from boxscore.detection.data.pairing import PairedData


def check_known_categories(data: PairedData, known: Collection[Id]) -> Iterator[Suspicion]:
    detected = data.detections.columns.ids("category_id").values
    unknown = [value for value in detected if value not in known]
    if not unknown:
        return
    source = data.detections.dataset.source
    if differ_in_type(detected, known):
        cause = unknown_id_cause("category_id", unknown, known, "the ground truth")
        raise InputError(f"{source}: {cause}")
    # Only one id is named, so that Python does not repeat the warning for each batch.
    cause = unknown_id_cause("category_id", [min(unknown, key=str)], known, "the ground truth")
    yield Suspicion(f"{source}: {cause}. Results of unknown categories are left out")


def check_image_pairs(alignment: Alignment) -> Iterator[Suspicion]:
    images, truth, source = alignment.images, alignment.truth, alignment.detections.source
    if images.backgrounds:
        yield Suspicion(
            f"{truth.source} has no label file for {format_ids(images.backgrounds, 4)}: detections "
            f"there count as false positives. Give {option('image_folder')} to confirm that"
        )
    if alignment.options.pair_images_by is not None:
        return

    unlike = [pair for pair in images.pairs if pair.name != pair.true_name]
    if unlike and not images.by_stem:
        index = StemIndex(file_names(truth))
        for pair in unlike:
            named = index.find(pair.name)
            if named and pair.true_id not in named:
                yield Suspicion(
                    f"{source}: images were paired by id, but the file_name of image_id "
                    f"{pair.true_id!r} is that of the image {named[0]!r} in {truth.source}. Say "
                    f"which holds, 'id' or 'stem', with {option('pair_images_by')}"
                )
                return
    moved = [pair for pair in unlike if are_in_different_folders(pair.name, pair.true_name)]
    if moved:
        rule = "stem" if images.by_stem else "id"
        yield Suspicion(
            f"{source}: the image {moved[0].name!r} was paired with {moved[0].true_name!r} of "
            f"{truth.source}, which is in another folder ({len(moved)} in all). If they are the "
            f"same image, confirm that with {rule!r} for {option('pair_images_by')}"
        )


def check_unlisted_images(data: PairedData, options: IdOptions) -> Iterator[Suspicion]:
    """Without a list of images, a mistyped id cannot be told from an image without objects."""
    truth = data.objects.dataset
    if truth.images or truth.image_labels is not None:
        return
    with_objects, detected = _ids_in_use(data, "image_id")
    present = with_objects | detected
    if options.images is None and (extra := detected - with_objects):
        yield Suspicion(
            f"{truth.source} lists no images and has no objects in {format_ids(extra)}: detections "
            "there count as false positives. Give the option images to confirm that"
        )
    elif present and present.isdisjoint(data.image_ids):
        yield _absent_choice("images", data.image_ids, present)


def check_unlisted_categories(data: PairedData) -> Iterator[Suspicion]:
    """Without a list of categories, a mistyped one cannot be told from one without objects."""
    truth = data.objects.dataset
    if truth.categories:
        return
    with_objects, detected = _ids_in_use(data, "category_id")
    present = with_objects | detected
    absent = {category["id"] for category in data.categories} - present
    is_name_absent = any(isinstance(value, str) for value in absent)
    if present and absent and (is_name_absent or len(absent) == len(data.categories)):
        yield _absent_choice("categories", absent, present)

    only_detected, undetected = detected - with_objects, with_objects - detected
    if not detected.isdisjoint(with_objects):  # Then only names are likely to be misspelled.
        only_detected = {value for value in only_detected if isinstance(value, str)}
    if only_detected and undetected:
        yield Suspicion(
            f"{data.detections.dataset.source}: the classes {format_ids(only_detected)} have no "
            f"objects, while {format_ids(undetected)} of {truth.source} have no detections. If "
            f"some are the same classes, pair them with {option('class_map')}"
        )
    elif twins := _respelled_names(only_detected, with_objects):
        name, true_name = min(twins)
        yield Suspicion(
            f"{data.detections.dataset.source}: the class {name!r} has no objects, but looks like "
            f"{true_name!r} of {truth.source}. If they are the same class, pair them with "
            f"{option('class_map')}"
        )


def _respelled_names(names: Collection[Id], true_names: Collection[Id]) -> list[tuple[Id, Id]]:
    """Pair the names that are made of the same words, such as `dog.` and `dog`."""
    by_words = {words: name for name in true_names if (words := _words_of(name))}
    return [(name, by_words[words]) for name in names if (words := _words_of(name)) in by_words]


def _words_of(name: Id) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKC", str(name)).casefold()
    return tuple(re.findall(r"[^\W_]+", plain))


def _ids_in_use(data: PairedData, field: str) -> list[set[Id]]:
    return [set(records.columns.ids(field).values) for records in data.both]


def _absent_choice(name: str, absent: Collection[Id], present: Collection[Id]) -> Suspicion:
    return Suspicion(
        f"{name} holds {format_ids(absent)}, of which neither the ground truth nor the detections "
        f"have a record. They have {format_ids(present)}"
    )
