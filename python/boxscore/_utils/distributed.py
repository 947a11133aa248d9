"""Exchanging Python objects between the ranks of `torch.distributed`, without importing torch."""

import pickle
import sys
from collections.abc import Iterator
from typing import TypeAlias, TypeVar

ProcessGroup: TypeAlias = object
"""A `torch.distributed.ProcessGroup`. torch is optional, so its type cannot be named here."""

T = TypeVar("T")


def has_other_ranks(group: ProcessGroup | None) -> bool:
    """Tell whether this process shares `group`, by default the whole world, with another."""
    torch = sys.modules.get("torch")  # A program that has not imported torch has no ranks.
    if not (torch and torch.distributed.is_available() and torch.distributed.is_initialized()):
        return False
    return torch.distributed.get_world_size(group) > 1  # It is -1 outside the group.


def from_each_rank(value: T, group: ProcessGroup | None) -> Iterator[T]:
    """Yield a copy of each rank's `value`, in order of rank. All ranks of `group` must call this.

    The values travel one at a time, so that memory need not grow with the number of ranks.
    """
    torch = sys.modules["torch"]
    distributed = torch.distributed
    if group is None:
        group = distributed.group.WORLD
    for source in distributed.get_process_group_ranks(group):
        # Pickled here, so that the sender gets a copy too.
        message = [pickle.dumps(value) if source == distributed.get_rank() else b""]
        with torch.inference_mode(False):  # gloo's threads may not write to inference tensors.
            distributed.broadcast_object_list(message, src=source, group=group)
        yield pickle.loads(message[0])
