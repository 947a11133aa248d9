"""Pairing images by the stems of their files, where the two sides do not share ids."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import warn
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import format_ids as few
from boxscore.detection.formats.files import composed, option, recode
from boxscore.detection.formats.images import image_table


def align_images(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset]:
    """Give the detections, and the images that they list, the ground truth's image ids."""
    ids = detections.annotations.ids("image_id")
    known = _image_ids(truth)
    own = _file_names(detections)
    are_coco = truth.format == detections.format == "coco"
    if are_coco and not own and {*known}.issuperset(ids.values):
        return truth, detections
    theirs = _file_names(truth)
    if are_coco and (not theirs or (own and own.items() <= theirs.items())):
        return truth, detections

    index = _StemIndex({value: theirs.get(value, value) for value in known})
    names = {value: own.get(value, value) for value in ids.values}
    found = {value: index.find(name) for value, name in names.items()}
    if are_coco and not (own and detections.images):
        if not _are_stems(own, found):
            if strays := [value for value in own if found.get(value) and value not in found[value]]:
                warn(
                    f"{detections.source}: images were paired by id, but the file_name of image_id "
                    f"{strays[0]!r} is that of the image {found[strays[0]][0]!r} in {truth.source}"
                )
            return truth, detections
        detections = replace(detections, format="ultralytics")

    paired = _one_to_one(truth, detections, names, found)
    if truth.omits_backgrounds and (extra := [v for v in paired.values() if v not in index.stems]):
        truth = _with_backgrounds(truth, extra)
    listing = _renamed(detections.images, paired) if detections.images else None
    detections = detections.with_columns(image_id=recode(ids, paired.values()))
    return truth, replace(detections, images=listing)


def sizes_by_id(images: Columns | None) -> dict[Id, tuple[float, float]]:
    """The width and height of the listed images that have both."""
    if images is None:
        return {}
    codes, ids = images.ids("id")
    rows = zip(codes.tolist(), _sizes(images).tolist(), strict=True)
    return {ids[code]: (width, height) for code, (width, height) in rows if width > 0 < height}


def _sizes(images: Columns) -> Floats:
    return np.column_stack([images.optional_numbers(side) for side in ("width", "height")])


def _image_ids(dataset: Dataset) -> list[Id]:
    ids = dataset.images.ids("id") if dataset.images else dataset.annotations.ids("image_id")
    return [*ids.values]


def _file_names(dataset: Dataset) -> dict[Id, Id]:
    """By id, from the list of images or else the records. Ids that are stems need none."""
    table, key = (dataset.images, "id") if dataset.images else (dataset.annotations, "image_id")
    if "file_name" not in table.columns or dataset.format not in ("coco", "ultralytics"):
        return {}
    if "file_name" in table.faults and not dataset.images:  # a record's is only a hint
        return {}
    ids, names = table.ids(key), table.optional_ids("file_name")
    name_of_id = np.full(len(ids.values), -1)
    name_of_id[ids.codes] = names.codes
    pairs = zip(ids.values, name_of_id.tolist(), strict=True)
    return {value: names.values[code] for value, code in pairs if code >= 0}


class _StemIndex:
    """The ground truth's images by stem, with as much of their folders as tells them apart."""

    def __init__(self, names: Mapping[Id, Id]) -> None:
        self.names = names
        self.stems = {value: _stem(name) for value, name in names.items()}

    @cached_property
    def _by_stem(self) -> dict[str, list[Id]]:
        return _grouped((stem, value) for value, stem in self.stems.items())

    @cached_property
    def _by_ending(self) -> dict[str, list[Id]]:
        pairs = self.stems.items()
        return _grouped((ending, value) for value, stem in pairs for ending in _endings(stem))

    @cached_property
    def _by_value(self) -> dict[str, list[Id]]:
        lasts = ((stem.rpartition("/")[2], value) for value, stem in self.stems.items())
        return _grouped((last.lstrip("0"), value) for last, value in lasts if last.isdecimal())

    def find(self, name: Id) -> list[Id]:
        """The images that `name` may mean. An integer has lost the zeros in front of its stem."""
        stem = _stem(name)
        if isinstance(name, str):
            if exact := self._by_stem.get(stem):
                return [value for value in exact if self.names[value] == name] or exact
            for ending in _endings(stem):
                if ending in self._by_ending:
                    return self._by_ending[ending]
        return self._by_value.get(stem.lstrip("0"), []) if stem.isdecimal() else []


def _grouped(pairs: Iterable[tuple[str, Id]]) -> dict[str, list[Id]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _stem(name: Id) -> str:
    path = composed(str(name)).replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    return stem if stem and (dot + suffix).lower() in PHOTO_SUFFIXES else path


def _endings(stem: str, most: int = 16) -> list[str]:
    """a/b/c, b/c and c."""
    parts = stem.rsplit("/", most)
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _are_stems(own: Mapping[Id, Id], found: Mapping[Id, list[Id]]) -> bool:
    """Whether the ids of a list of results are the stems of their images, as Ultralytics' are."""
    if any(str(value).lstrip("0") != _endings(_stem(own[value]))[-1].lstrip("0") for value in own):
        return False
    if words := [value for value in found if isinstance(value, str)]:
        return any(found[word] for word in words if not word.isdecimal())
    return all(found.values())


def _one_to_one(
    truth: Dataset, detections: Dataset, names: Mapping[Id, Id], found: Mapping[Id, list[Id]]
) -> dict[Id, Id]:
    """Where the ground truth's list is not complete, an image that it lacks keeps its stem."""
    ids = detections.annotations.ids("image_id")
    is_open = (truth.images is None or truth.omits_backgrounds) and any(found.values())
    claimed: dict[Id, Id] = {}
    for code, (value, candidates) in enumerate(found.items()):
        target = candidates[0] if candidates else _stem(names[value])
        if len(candidates) > 1:
            cause = f"may be any of {_describe(truth, candidates)}. Give them different stems"
        elif not candidates and not is_open:
            cause = f"has the stem of none of {_describe(truth, _image_ids(truth))}"
            if truth.format == "text" or truth.omits_backgrounds:
                cause += f". Images without objects can be listed by {option('image_folder')}"
        elif claimed.setdefault(target, value) != value:
            other = names[claimed[target]]
            cause = f"and the image {other!r} would both be {_describe(truth, [target])}"
        else:
            continue
        cause = f"the image {names[value]!r} {cause}"
        raise detections.annotations.error(ids.first_row(code), cause)
    return {value: target for target, value in claimed.items()}


def _describe(truth: Dataset, ids: list[Id]) -> str:
    names = _file_names(truth)
    return f"{few([names.get(value, value) for value in ids], 4)} in {truth.source}"


def _with_backgrounds(truth: Dataset, extra: list[Id]) -> Dataset:
    warn(
        f"{truth.source} has no label file for {few(extra, 4)}: detections there count as false "
        f"positives. Give {option('image_folder')} to confirm that"
    )
    assert truth.images is not None
    stems = [*_image_ids(truth), *extra]
    sizes = np.resize(_sizes(truth.images), (len(stems), 2))  # without images, all are alike
    return replace(truth, images=image_table(truth.source, stems, sizes))


def _renamed(images: Columns, paired: Mapping[Id, Id]) -> Columns:
    """The sizes of the images that have detections, under their new ids."""
    sizes = sizes_by_id(images)
    rows = np.array([sizes.get(value, (0, 0)) for value in paired], np.float64).reshape(-1, 2)
    return image_table(images.origin.source, [*paired.values()], rows)
