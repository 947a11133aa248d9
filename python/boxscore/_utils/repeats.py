"""Finding the samples that several ranks hold, where samples have no ids.

Two things make ranks repeat each other's samples:

- Identical ranks. The data was gathered before the update, or every rank ran all of it.
- Padding. `DistributedSampler` deals the samples to the ranks in turn, and starts again from the
  first sample to fill the last round. So if it is short of `p` samples, the last samples of the
  last `p` ranks repeat the first samples of the first `p` ranks.

Samples can also be equal by chance, as empty images are. They are therefore taken for repeats only
where one of these two patterns holds as a whole.
"""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boxscore._utils.arrays import Array

ROUNDING = 1e-5
"""How far a float32 model's outputs move, relative to the largest, in another batch or device."""


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What tells one sample from another, or all samples of one rank from those of another."""

    exact: Hashable = None
    """What a repeat reproduces exactly, such as labels, shapes or a `digest` of the truth."""

    approximate: tuple[Array, ...] = ()
    """A model's real-valued outputs, which a repeat reproduces up to rounding."""

    tolerance: float = ROUNDING
    """The rounding allowed in each array, relative to its largest finite value."""

    def matches(self, other: "Fingerprint") -> bool:
        """Tell whether the two fingerprints could come from the same input to the model."""
        if self.exact != other.exact or len(self.approximate) != len(other.approximate):
            return False
        pairs = zip(self.approximate, other.approximate, strict=True)
        return all(_is_close(first, second, self.tolerance) for first, second in pairs)


@dataclass(frozen=True)
class Ends:
    """The number of samples in a sequence, and the fingerprints of its first and last one."""

    count: int = 0
    first: Fingerprint = Fingerprint()
    last: Fingerprint = Fingerprint()

    def followed_by(self, later: "Ends") -> "Ends":
        """Return the ends of this sequence once `later` is appended to it."""
        if self.count == 0:
            return later
        if later.count == 0:
            return self
        return Ends(self.count + later.count, self.first, later.last)


@dataclass(frozen=True)
class Share:
    """The samples of one rank, in just enough detail to find repeats."""

    ends: Ends

    total: Fingerprint
    """Covers all samples. The sums that a metric keeps anyway will do, so updates cost no more."""

    def matches(self, other: "Share") -> bool:
        """Tell whether the two ranks hold the same samples."""
        return (
            self.ends.count == other.ends.count
            and self.ends.first.matches(other.ends.first)
            and self.ends.last.matches(other.ends.last)
            and self.total.matches(other.total)
        )


@dataclass(frozen=True)
class Repeats:
    """The ranks that hold repeated samples."""

    identical_ranks: tuple[int, ...]
    """The ranks whose samples all repeat those of an earlier rank."""

    padded_ranks: tuple[int, ...]
    """The ranks whose last sample is padding."""

    samples: int
    """The number of repeated samples on all these ranks."""


def find_repeats(shares: Mapping[int, Share]) -> Repeats:
    """Find the repeats among the shares of all ranks, which are given by rank and in order."""
    with_data = {rank: share for rank, share in shares.items() if share.ends.count > 0}
    identical = _identical_ranks(with_data)
    distinct = [rank for rank in with_data if rank not in identical]
    padding = _padding([shares[rank].ends for rank in distinct])
    padded = distinct[len(distinct) - padding :]
    samples = padding + sum(shares[rank].ends.count for rank in identical)
    return Repeats(tuple(identical), tuple(padded), samples)


def digest(*arrays: Array) -> bytes:
    """Hash the shapes, dtypes and values of some arrays, at about 1 GB/s."""
    hasher = hashlib.blake2b(digest_size=16)
    for array in arrays:
        hasher.update(f"{array.dtype}{array.shape}".encode())
        hasher.update(array.tobytes())
    return hasher.digest()


def _identical_ranks(shares: Mapping[int, Share]) -> list[int]:
    """Return the ranks that repeat an earlier one, provided that all shares occur equally often.

    Usually there is one share, which every rank holds. Where each copy of a model spans several
    ranks, there is one share for each copy.
    """
    groups: list[list[int]] = []
    for rank, share in shares.items():
        for group in groups:
            if shares[group[0]].matches(share):
                group.append(rank)
                break
        else:
            groups.append([rank])
    if len({len(group) for group in groups}) > 1:
        return []
    return sorted(rank for group in groups for rank in group[1:])


def _padding(ranks: Sequence[Ends]) -> int:
    """Return the number of samples with which `DistributedSampler` padded the last ranks.

    With fewer samples than ranks, the sampler cycles through them several times. Shorter paddings
    then fit too, so the longest is the right one.
    """
    if len({ends.count for ends in ranks}) > 1:
        return 0
    for padding in range(len(ranks) - 1, 0, -1):
        pairs = zip(ranks[:padding], ranks[-padding:], strict=True)
        if all(early.first.matches(late.last) for early, late in pairs):
            return padding
    return 0


def _is_close(first: Array, second: Array, tolerance: float) -> bool:
    if first.shape != second.shape:
        return False
    first, second = first.astype(np.float64), second.astype(np.float64)
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    with np.errstate(over="ignore"):
        return np.allclose(first, second, rtol=0, atol=tolerance * largest, equal_nan=True)
