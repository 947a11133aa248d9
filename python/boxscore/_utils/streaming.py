"""What the streaming metrics have in common."""

import pickle
import sys
import threading
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from boxscore._utils.errors import InputError

ResultT = TypeVar("ResultT")
MetricT = TypeVar("MetricT", bound="StreamingMetric[Any]")

STATE_LOCK = threading.RLock()
"""Guards the state of every metric: a lock inside an instance would not pickle."""


class StreamingMetric(ABC, Generic[ResultT]):
    """A metric that takes its data in batches, through an `update` method of its own.

    An update that raises leaves the state as it was. Instances pickle.
    """

    def __init__(self, sync_on_compute: bool) -> None:
        self.sync_on_compute = sync_on_compute
        self.reset()

    @abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    def compute(self) -> ResultT:
        """Score all batches so far. Updates may follow.

        Under `torch.distributed`, every rank must call this and each gets the score of all ranks'
        batches, unless `sync_on_compute` is false.
        """
        return self._gathered()._compute()

    def merge(self, other: "StreamingMetric[ResultT]") -> None:
        """Add the batches of `other`, which must have the same settings and is left unchanged."""
        if type(other) is not type(self):
            raise InputError(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")
        theirs = other._settings()
        for name, ours in self._settings().items():
            if theirs[name] != ours:
                raise InputError(
                    f"cannot merge metrics that differ in {name}: {ours!r} and {theirs[name]!r}"
                )
        self._merge(other)

    def __copy__(self: MetricT) -> MetricT:
        """Later batches of the copy do not reach the original."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.reset()
        twin._merge(self)
        return twin

    def _gathered(self: MetricT) -> MetricT:
        """A metric with the batches of all ranks, if there are ranks to gather; else this one."""
        # A program that has not imported torch has no process group.
        torch = sys.modules.get("torch") if self.sync_on_compute else None
        if not (torch and torch.distributed.is_available() and torch.distributed.is_initialized()):
            return self
        # One state travels at a time, so memory does not grow with the ranks. All ranks merge the
        # same copies in the same order: they agree to the bit, and if one raises, all do.
        whole = self._copy_from(0, torch)
        for rank in range(1, torch.distributed.get_world_size()):
            whole.merge(self._copy_from(rank, torch))
        return whole

    def _copy_from(self: MetricT, rank: int, torch: Any) -> MetricT:
        message = [pickle.dumps(self) if rank == torch.distributed.get_rank() else b""]
        with torch.inference_mode(False):  # gloo's threads may not write to inference tensors
            torch.distributed.broadcast_object_list(message, src=rank)
        return pickle.loads(message[0])

    @abstractmethod
    def _settings(self) -> dict[str, object]:
        """The options on which two instances must agree to merge, as plain values."""

    @abstractmethod
    def _merge(self, other: Any) -> None: ...

    @abstractmethod
    def _compute(self) -> ResultT: ...
