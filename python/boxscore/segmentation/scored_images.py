"""The images behind a result of segmentation, and what both metrics' results do with them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.resampling.results import ImageSetResult

if TYPE_CHECKING:
    from boxscore._utils.result_files import SavedResult

MIN_SUPPORT = 2
"""The fewest images that a figure must rest on to get an interval."""

NO_CLASS = -1


class ScoredImages(NamedTuple):
    """The ids of the images in the order they were scored. Those of arrays count from 0."""

    ids: Sequence[Hashable]
    records: Sequence[Mapping[str, Any]] | None = None
    """For images from files, the fields of each."""

    @classmethod
    def from_saved(cls, saved: "SavedResult") -> "ScoredImages":
        ids = saved.list_of("image_ids", int | float | str)
        records = saved.list_of("image_records", dict, None)
        if len(set(ids)) < len(ids) or (records is not None and len(records) != len(ids)):
            raise InputError("each image must have its own id and one record")
        return cls(ids, records)

    def fields_to_save(self) -> dict[str, object]:
        return {"image_ids": list(self.ids), "image_records": self.records}

    def take(self, indices: Sequence[int]) -> "ScoredImages":
        """Return the images with these indices."""
        records = None if self.records is None else [self.records[i] for i in indices]
        return ScoredImages([self.ids[i] for i in indices], records)

    def indices_of(self, image_ids: Iterable[Hashable]) -> list[int]:
        """Return the index of each of these images."""
        index_of = {image_id: index for index, image_id in enumerate(self.ids)}
        try:
            return [index_of[image_id] for image_id in image_ids]
        except KeyError as error:
            raise InputError(f"image {error} was not scored") from None

    def columns(self) -> dict[str, Array]:
        """Return the first columns of a table of the images. A file name may be None."""
        from boxscore._utils.column_tables import id_column, object_column

        names = (record.get("file_name") for record in self.records or [{}] * len(self.ids))
        as_text = (None if name is None else str(name) for name in names)
        return {"image_id": id_column(self.ids), "file_name": object_column(as_text)}


class ScoredMaps(NamedTuple):
    """The truth and the prediction of one image as they were scored, in arrays of one shape."""

    truth: Array
    """The index in `per_class` of each pixel's class, or NO_CLASS where it is ignored or void."""
    pred: Array
    is_missed: Array
    """Whether the pixel, or in panoptic maps its true segment, is a false negative."""
    is_false: Array
    """Whether the pixel, or in panoptic maps its predicted segment, is a false positive."""
    true_segments: Array | None = None
    """In panoptic maps, the position of each pixel's segment among its image's records, or -1."""
    pred_segments: Array | None = None


class SegmentationResult(ImageSetResult):
    """What the results of mIoU and panoptic quality share."""

    _images: ScoredImages

    def _image_ids(self) -> Sequence[Hashable]:
        return self._images.ids

    def _image_records(self) -> Sequence[Mapping[str, Any]] | None:
        return self._images.records


def describe_differing(a: Mapping[str, Any], b: Mapping[str, Any], *keys: str) -> str | None:
    """Name the first of these options in which two protocols differ."""
    key = next((key for key in keys if a.get(key) != b.get(key)), None)
    return key and f"the protocols differ in {key}: {a.get(key)} and {b.get(key)}"


def describe_other_truth(a: Array, b: Array, image_ids: Sequence[Hashable]) -> str | None:
    """Name an image whose truth differs, given rows of an image's index and facts of its truth."""
    if a.shape == b.shape and (a == b).all():
        return None
    rows = set(map(tuple, a.tolist())) ^ set(map(tuple, b.tolist()))
    return f"the ground truth differs in image {image_ids[min(rows)[0]]!r}" if rows else None


def raise_no_maps(*arguments: str) -> NoReturn:
    """Raise the error for a result that cannot read its maps again."""
    raise InputError(f"a result from arrays does not keep them; give {', '.join(arguments)}")


def raise_changed_maps(true_name: str, pred_name: str) -> NoReturn:
    """Raise the error for maps whose counts are not those of the result."""
    raise InputError(f"{true_name} and {pred_name} are not the maps that were scored")
