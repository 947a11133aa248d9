"""The base class of the streaming metrics: merging, copying, and scoring across ranks."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Generic, TypeVar

from boxscore._utils.distributed import ProcessGroup, from_each_rank, has_other_ranks
from boxscore._utils.errors import InputError
from boxscore._utils.repeats import Repeats, Share, find_repeats
from boxscore._utils.results import Result

ResultT = TypeVar("ResultT")
MetricT = TypeVar("MetricT", bound="StreamingMetric[Any]")


class StreamingMetric(ABC, Generic[ResultT]):
    """A metric that takes its data in batches, through an `update` method of its own.

    An update that raises leaves the state as it was. Instances can be copied and pickled, but
    threads may not share one.

    A subclass implements the abstract methods, of which `_shares` and `_drop_last` let samples that
    several ranks hold count once. It takes the following options, and passes them on.

    Args:
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all. A group belongs to its process, so
            copies of the metric keep it and pickles do not.
        drop_repeats: Leave out the padding of `DistributedSampler`, and ranks that hold the same
            samples as another. `protocol["dropped_repeats"]` then records them.
    """

    def __init__(
        self,
        sync_on_compute: bool = True,
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        self.sync_on_compute = sync_on_compute
        self.process_group = process_group
        self.drop_repeats = drop_repeats
        self._dropped: dict[str, Repeats] = {}  # Filled only in what `_gathered` returns.
        self.reset()

    @abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    def compute(self) -> ResultT:
        """Score all batches so far. More updates may follow.

        Under `torch.distributed`, every rank must call this, and each gets the score of all ranks'
        batches, unless `sync_on_compute` is false.

        Returns:
            The result that the metric's class describes.

        Raises:
            InputError: If the ranks' metrics have different settings.

        >>> import boxscore
        >>> metric = boxscore.MeanIoU(num_classes=2)
        >>> metric.update([[0, 1]], [[0, 1]])
        >>> float(metric.compute())
        1.0
        """
        whole = self._gathered()
        result = whole._compute()
        if isinstance(result, Result):
            whole._record_repeats(result)
        return result

    def merge(self, other: "StreamingMetric[ResultT]") -> None:
        """Add the batches of another metric, as if they had been given to `update`.

        Args:
            other: A metric of the same class and settings. It is left unchanged.

        Raises:
            InputError: If `other` has another class or other settings.

        >>> import boxscore
        >>> metric, other = boxscore.MeanIoU(num_classes=2), boxscore.MeanIoU(num_classes=2)
        >>> metric.update([[0, 1]], [[0, 0]])
        >>> other.update([[1, 1]], [[1, 255]])
        >>> metric.merge(other)
        >>> float(metric.compute())
        0.5
        """
        self._check_mergeable(other)
        self._merge(other)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "process_group": None}

    def __copy__(self: MetricT) -> MetricT:
        """Return a metric with the same batches, whose later updates do not reach this one."""
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        duplicate.reset()
        duplicate._merge(self)
        return duplicate

    def __deepcopy__(self: MetricT, memo: dict[int, object]) -> MetricT:
        duplicate = object.__new__(type(self))
        memo[id(self)] = duplicate
        vars(duplicate).update(copy.deepcopy(self.__getstate__(), memo))
        duplicate.process_group = self.process_group
        return duplicate

    # What a subclass implements.

    @abstractmethod
    def _settings(self) -> dict[str, object]:
        """Return the options on which two instances must agree to merge, as plain values."""

    @abstractmethod
    def _merge(self: MetricT, other: MetricT) -> None:
        """Append the samples of `other`, whose settings have been checked."""

    @abstractmethod
    def _compute(self) -> ResultT:
        """Score the samples of this instance alone."""

    @abstractmethod
    def _shares(self) -> dict[str, Share]:
        """Describe this rank's samples, so that repeats can be found.

        There is an entry for each sequence of samples, under the name that the protocol will show:
        one such as "images" for most metrics, but "real" and "generated" for FID.

        A metric that keeps only sums tracks an `Ends` in `update` and `_merge`. Only the first
        sample of all and the last of each batch need a fingerprint.
        """

    @abstractmethod
    def _drop_last(self, name: str) -> None:
        """Remove the last sample of the sequence `name`, which may be its only sample.

        A metric that keeps only sums holds that sample's part back from them, or subtracts it if
        that is exact. This is called at most once for each name, on a copy that is then merged
        into another and discarded.
        """

    def _drop_all(self, name: str) -> None:
        """Remove all samples of the sequence `name`. A metric with several must override this."""
        self.reset()

    def _merge_ranks(self: MetricT, later_ranks: Iterable[MetricT]) -> None:
        """Add the samples of all other ranks to the first's. Override it if their order matters."""
        for metric in later_ranks:
            self._merge(metric)

    # Scoring across ranks.

    def _gathered(self: MetricT) -> MetricT:
        """Return a metric with the samples of all ranks, or this one if there is no other rank."""
        if not (self.sync_on_compute and has_other_ranks(self.process_group)):
            return self
        shares = list(from_each_rank(self._shares(), self.process_group))
        return self._combine(from_each_rank(self, self.process_group), shares)

    def _combine(
        self: MetricT, copies: Iterator[MetricT], shares: Sequence[Mapping[str, Share]]
    ) -> MetricT:
        """Merge a copy of each rank's metric, without repeats.

        All ranks merge the same copies in the same order. So they agree to the bit, and if one
        raises, all do.
        """
        repeats = _repeats_by_name(shares) if self.drop_repeats else {}
        whole = next(copies)  # The first rank repeats no other.

        def later_ranks() -> Iterator[MetricT]:
            for rank, metric in enumerate(copies, start=1):
                whole._check_mergeable(metric)
                for name, repeated in repeats.items():
                    if rank in repeated.identical_ranks:
                        metric._drop_all(name)
                    elif rank in repeated.padded_ranks:
                        metric._drop_last(name)
                yield metric

        whole._merge_ranks(later_ranks())
        whole._dropped = repeats
        return whole

    def _record_repeats(self, result: Result) -> None:
        """Note in the protocol which samples were left out, if any were."""
        if self._dropped:
            dropped = {name: asdict(repeats) for name, repeats in self._dropped.items()}
            result.protocol["dropped_repeats"] = dropped

    def _check_mergeable(self, other: "StreamingMetric[ResultT]") -> None:
        if type(other) is not type(self):
            raise InputError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")
        other_settings = other._settings()
        for name, value in self._settings().items():
            if other_settings[name] != value:
                raise InputError(
                    f"cannot merge metrics that differ in {name}: "
                    f"{value!r} and {other_settings[name]!r}"
                )


def _repeats_by_name(shares: Sequence[Mapping[str, Share]]) -> dict[str, Repeats]:
    """Find the repeats in each sequence of samples, and return those sequences that have any."""
    by_name: dict[str, dict[int, Share]] = {}
    for rank, rank_shares in enumerate(shares):
        for name, share in rank_shares.items():
            by_name.setdefault(name, {})[rank] = share
    repeats = {name: find_repeats(by_rank) for name, by_rank in by_name.items()}
    return {name: repeated for name, repeated in repeats.items() if repeated.samples > 0}
