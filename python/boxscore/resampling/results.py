"""What the results of detection, mIoU and panoptic quality can all do.

Their figures are functions of counts by image. So a result that can weight, choose and store its
images gets intervals, slices, comparison and saving from here.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from boxscore._utils.arrays import Array
from boxscore._utils.files import PathLike
from boxscore._utils.results import Result
from boxscore.resampling.groups import (
    DEFAULT_GROUPS,
    GroupLabels,
    ImageGroups,
    deal_images,
    labels_from_field,
)
from boxscore.resampling.intervals import Intervals, Resampling

if TYPE_CHECKING:
    from boxscore._utils.result_files import Contents, SavedResult
    from boxscore.resampling.jackknife import IntervalsT, Resampled
    from boxscore.resampling.slice_choice import SliceBy
    from boxscore.resampling.slices import Slices

ResultT = TypeVar("ResultT", bound="ImageSetResult")


class ImageSetResult(Result):
    """The result of a metric that is made of counts by image. The first figure is the headline.

    A subclass defines the abstract methods, which only this package calls.
    """

    _kind: ClassVar[str]
    """The name of this kind of result in saved files and in messages."""

    _count_names: ClassVar[tuple[str, ...]] = ("images",)
    """The keys of `protocol` that count the data, and that a table of slices shows."""

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: str | GroupLabels | None = None,
    ) -> Intervals:
        """Compute a confidence interval for each of `metrics` and for each class.

        An interval is for the mean figure over test sets of this size, and comes from leaving out
        groups of images. To tell two models apart use `compare`, which is far more sensitive than
        asking whether their intervals overlap.

        Args:
            resamples: The most groups to deal the images into.
            seed: Chooses the deal.
            level: The confidence level.
            groups: Which images depend on each other, as the frames of one video do, and so are
                left out together. It is a field of the image records, a mapping from image id to
                label, or a label for each image in the order they were scored. In folders of label
                maps, an image's id is its path within the true folder, and its field is "folder".

        Returns:
            The intervals. One that the data cannot support is NaN, and `reasons` says why.

        Raises:
            InputError: An option is out of range, or an image has no label in `groups`.

        >>> import boxscore
        >>> target = [[[0, 0, 1, 1]]] * 20
        >>> pred = [[[0, 0, 1, 1]]] * 10 + [[[0, 0, 0, 1]]] * 10
        >>> estimate, low, high = boxscore.mean_iou(pred, target, num_classes=2).intervals()["mIoU"]
        >>> round(estimate, 3), low < estimate < high
        (0.775, True)
        """
        return self._intervals(Intervals, Resampling.checked(resamples, seed, level), groups)

    def slices(
        self: ResultT,
        by: SliceBy,
        *,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        groups: str | GroupLabels | None = None,
    ) -> Slices[ResultT]:
        """Score parts of the test set, such as the images of each camera, without matching again.

        Args:
            by: A field of the image records; "objects", "size" or "folder"; the path of a CSV
                file of images and their labels; `{name: images}`; `{image: label}`; or a label for
                each image in the order they were scored. An image is given by its id or its file
                name. Images that came as arrays are numbered from 0.
            resamples, seed, level, groups: For the intervals of the slices, as in `intervals`.

        Returns:
            A mapping from the name of each slice to the result of its images alone. It prints as
            one table, with counts and intervals.

        Raises:
            InputError: No image has the field, an image is unknown, or there are over 1,000 slices.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(20)]
        >>> result = evaluate(truth, [{**record, "score": 1} for record in truth[:15]])
        >>> slices = result.slices({"day": range(10), "night": range(10, 20)})
        >>> slices["day"].metrics["AR100"], slices["night"].metrics["AR100"]
        (1.0, 0.5)
        """
        from boxscore.resampling.slice_choice import choose_slices
        from boxscore.resampling.slices import Slices

        options = Resampling.checked(resamples, seed, level)
        return Slices(self, choose_slices(self, by), options, self._group_labels(groups))

    def save(self, path: PathLike) -> None:
        """Write the result to a file that `load_result` reads, with all that the analyses need.

        The file is versioned and holds no pickle. It is written whole or not at all.

        Args:
            path: The file to write. Its usual extension is `.boxscore`.

        Raises:
            OSError: The file cannot be written.

        >>> import os, tempfile, boxscore
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = os.path.join(folder, "baseline.boxscore")
        ...     boxscore.evaluate(truth, [{**truth[0], "score": 0.9}]).save(path)
        ...     boxscore.load_result(path).metrics["AR100"]
        1.0
        """
        from boxscore._utils.result_files import Contents, write_result_file

        fields, arrays = self._contents()
        summary = {"kind": self._kind, "metrics": self.metrics, "protocol": self.protocol}
        write_result_file(path, Contents({**summary, **fields}, arrays))

    def _intervals(
        self, kind: type[IntervalsT], options: Resampling, groups: str | GroupLabels | None
    ) -> IntervalsT:
        from boxscore.resampling.jackknife import jackknife_intervals

        image_groups = deal_images(self._image_ids(), self._group_labels(groups), options)
        return jackknife_intervals(self._resample(image_groups), options, kind)

    def _group_labels(self, groups: str | GroupLabels | None) -> GroupLabels | None:
        """Look up the labels, if `groups` names a field of the image records."""
        if isinstance(groups, str) and (records := self._image_records()) is not None:
            return labels_from_field(groups, self._image_ids(), records)
        return groups

    @abstractmethod
    def _image_ids(self) -> Sequence[Hashable]:
        """Return the id of each image, in the order they were scored."""

    @abstractmethod
    def _image_records(self) -> Sequence[Mapping[str, Any]] | None:
        """Return the fields of each image, or None if there are none.

        Slices use `file_name`, `width` and `height` where they are present.
        """

    def _objects_by_image(self) -> Array | None:
        """Count the objects of each image, or return None if the metric knows no objects."""
        return None

    @abstractmethod
    def _resample(self, groups: ImageGroups) -> Resampled:
        """Compute the figures on each resample of the images."""

    @abstractmethod
    def _of_images(self: ResultT, images: Array) -> ResultT:
        """Return the result of some images alone, with their ids. Their indices are rising."""

    @abstractmethod
    def _mismatch(self: ResultT, other: ResultT) -> str | None:
        """Say how the options or the ground truth of two results differ, or return None.

        The text follows "only results on the same data and protocol can be compared, but".
        """

    @abstractmethod
    def _settings(self) -> Mapping[str, Any]:
        """Return the part of `protocol` that does not depend on the predictions."""

    @abstractmethod
    def _contents(self) -> Contents:
        """Return what to store beside the fields `kind`, `metrics` and `protocol`."""

    @classmethod
    @abstractmethod
    def _from_saved(cls: type[ResultT], saved: SavedResult) -> ResultT:
        """Build a result from what `_contents` stored, or raise InputError if that is amiss."""
