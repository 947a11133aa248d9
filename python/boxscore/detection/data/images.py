"""Give the detections the ground truth's image ids, by file stem where the ids are not shared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore._utils.errors import check_choice, option
from boxscore._utils.stems import StemIndex, bare_stem, stem_path
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.ids import format_ids, recode
from boxscore.detection.data.units import size_rows, sizes_by_id

IMAGE_PAIRINGS = ("id", "stem")
"""The values of the option `pair_images_by`."""


class ImagePair(NamedTuple):
    """An image of the detections, and the image of the ground truth that it was taken for."""

    name: Id
    """The detections' file name for it, or else their id."""
    true_id: Id
    true_name: Id


class AlignedImages(NamedTuple):
    """Two datasets with the same image ids, and what the checks need to know of how they paired."""

    truth: Dataset
    detections: Dataset
    by_stem: bool
    pairs: Sequence[ImagePair] = ()
    """Empty where both datasets are known to mean the same files, or one names none."""
    backgrounds: Sequence[Id] = ()
    """The images that were added to the ground truth, which had no label file for them."""


def align_images(truth: Dataset, detections: Dataset, pair_by: str | None) -> AlignedImages:
    """Pair the images as `pair_by` says or, if it is None, as the two datasets allow.

    Raises:
        InputError: By its stem, an image is none of the ground truth's, or may be several.
    """
    if pair_by is not None:
        check_choice(pair_by, "pair_images_by", IMAGE_PAIRINGS)
    by_id = AlignedImages(truth, detections, by_stem=False)
    ids = detections.annotations.ids("image_id").values
    if pair_by == "id" or (pair_by is None and _table_shares_ids(truth, detections)):
        if truth.format != "table":
            return by_id
        listed = set(_image_ids(truth))
        return by_id._replace(truth=_with_backgrounds(truth, [i for i in ids if i not in listed]))
    own_names = file_names(detections)
    may_share_ids = pair_by is None and truth.format == detections.format == "coco"
    if may_share_ids and not own_names and set(_image_ids(truth)).issuperset(ids):
        return by_id
    true_names = file_names(truth)
    if may_share_ids and (
        not true_names or (own_names and own_names.items() <= true_names.items())
    ):
        return by_id

    index = StemIndex({image: true_names.get(image, image) for image in _image_ids(truth)})
    names = {image: own_names.get(image, image) for image in ids}
    candidates = {image: index.find(name) for image, name in names.items()}
    is_whole_dataset = bool(own_names and detections.images)
    if may_share_ids and not is_whole_dataset:
        if not _ids_are_stems(own_names, candidates):
            named = [image for image in own_names if image in true_names]
            pairs = [ImagePair(own_names[image], image, true_names[image]) for image in named]
            return by_id._replace(pairs=pairs)
        detections = replace(detections, format="ultralytics")

    true_ids = _one_to_one(truth, detections, names, candidates)
    pairs = [
        ImagePair(names[image], true_id, index.names[true_id])
        for image, true_id in true_ids.items()
        if true_id in index.names
    ]
    backgrounds = []
    if truth.omits_backgrounds:
        backgrounds = [image for image in true_ids.values() if image not in index.names]
    return AlignedImages(
        _with_backgrounds(truth, backgrounds),
        _with_true_ids(detections, true_ids),
        by_stem=True,
        pairs=pairs,
        backgrounds=backgrounds if truth.format == "yolo" else [],  # Elsewhere they are usual.
    )


def _table_shares_ids(truth: Dataset, detections: Dataset) -> bool:
    """Tell whether a table's ids are those of another table or of COCO data, and not stems."""
    if {truth.format, detections.format} not in ({"table"}, {"table", "coco"}):
        return False
    ids, true_ids = detections.annotations.ids("image_id").values, set(_image_ids(truth))
    if all(isinstance(image, int) for image in (*ids, *true_ids)):
        return not (file_names(detections) and file_names(truth)) and not true_ids.isdisjoint(ids)
    return true_ids.issuperset(ids)


def _image_ids(dataset: Dataset) -> Sequence[Id]:
    ids = dataset.images.ids("id") if dataset.images else dataset.annotations.ids("image_id")
    return ids.values


def _ids_are_stems(names: Mapping[Id, Id], candidates: Mapping[Id, list[Id]]) -> bool:
    """Tell whether the ids in a list of results are the stems of their files, as Ultralytics'."""
    if any(str(image).lstrip("0") != bare_stem(name).lstrip("0") for image, name in names.items()):
        return False
    text_ids = [image for image in candidates if isinstance(image, str)]
    if text_ids:
        # Digits as text, against ids that are numbers, are an error of their own.
        return any(candidates[image] for image in text_ids if not image.isdecimal())
    return all(candidates.values())


def _one_to_one(
    truth: Dataset, detections: Dataset, names: Mapping[Id, Id], candidates: Mapping[Id, list[Id]]
) -> dict[Id, Id]:
    """Map each image id of the detections to its one candidate.

    Where the ground truth need not list all its images, an image without a candidate is one without
    objects, and its stem becomes its id.
    """
    ids = detections.annotations.ids("image_id")
    may_be_incomplete = truth.images is None or truth.omits_backgrounds
    allows_new_images = may_be_incomplete and any(candidates.values())
    paired_with: dict[Id, Id] = {}
    for code, (image, options) in enumerate(candidates.items()):
        true_id = options[0] if options else stem_path(names[image])
        if len(options) > 1:
            cause = f"may be any of {_describe(truth, options)}. Give them different stems"
        elif not options and not allows_new_images:
            cause = f"has the stem of none of {_describe(truth, _image_ids(truth))}"
            if truth.format in ("text", "yolo", "voc", "labelme"):
                cause += f". Images without objects can be listed by {option('image_folder')}"
        elif true_id in paired_with:
            other = names[paired_with[true_id]]
            cause = f"and the image {other!r} would both be {_describe(truth, [true_id])}"
        else:
            paired_with[true_id] = image
            continue
        cause = f"the image {names[image]!r} {cause}"
        raise detections.annotations.error(ids.first_row(code), cause)
    return {image: true_id for true_id, image in paired_with.items()}


def _describe(truth: Dataset, ids: Sequence[Id]) -> str:
    names = file_names(truth)
    return f"{format_ids([names.get(image, image) for image in ids], 4)} in {truth.source}"


def _with_backgrounds(truth: Dataset, backgrounds: Sequence[Id]) -> Dataset:
    if not backgrounds or truth.images is None:
        return truth
    ids = [*_image_ids(truth), *backgrounds]
    sizes = size_rows(truth.images)
    # One size for all is that of the option `image_size` or of a video, but chance in a table.
    has_one_size = truth.format != "table" and (sizes == sizes[0]).all()
    common_size = sizes[0] if has_one_size else (0, 0)
    sizes = np.vstack([sizes, np.tile(common_size, (len(backgrounds), 1))])
    names = file_names(truth)
    known_names = [str(names.get(image, "")) for image in ids]
    return replace(truth, images=image_columns(truth.source, ids, sizes, known_names))


def _with_true_ids(detections: Dataset, true_ids: Mapping[Id, Id]) -> Dataset:
    image_ids = recode(detections.annotations.ids("image_id"), true_ids.values())
    images = _renamed(detections.images, true_ids) if detections.images else None
    return replace(detections.with_columns(image_id=image_ids), images=images)


def _renamed(images: Columns, true_ids: Mapping[Id, Id]) -> Columns:
    """List the sizes of the images that have detections, under the ground truth's ids."""
    sizes = sizes_by_id(images)
    rows = np.array([sizes.get(image, (0, 0)) for image in true_ids], np.float64).reshape(-1, 2)
    return image_columns(images.origin.source, list(true_ids.values()), rows)
