"""What the streaming metrics have in common."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from boxscore.errors import InputError

ResultT = TypeVar("ResultT")


class StreamingMetric(ABC, Generic[ResultT]):
    """A metric that takes its data in batches, through an `update` method of its own.

    An update that raises leaves the state as it was. Instances pickle.
    """

    @abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    def compute(self) -> ResultT:
        """Score all batches so far. Updates may follow."""
        return self._compute()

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

    @abstractmethod
    def _settings(self) -> dict[str, object]:
        """The options on which two instances must agree to merge, as plain values."""

    @abstractmethod
    def _merge(self, other: Any) -> None: ...

    @abstractmethod
    def _compute(self) -> ResultT: ...
