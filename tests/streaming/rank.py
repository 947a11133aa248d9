"""What each rank runs under torchrun: `rank.py BACKEND FOLDER` saves its figures in the folder."""

import os
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DistributedSampler

import boxscore
from streaming.batches import ORDERED_STREAMS, SAMPLES, STREAMS, figures


def run(rank, ranks):
    """The last rank has nothing, and the others have unequal shares."""
    ends = [SAMPLES * end**2 // (ranks - 1) ** 2 for end in range(ranks)] + [SAMPLES]
    share = range(ends[rank], ends[rank + 1])
    seen = {}
    for name, stream in STREAMS.items():
        metric = stream.fed(*([number] for number in share))
        with torch.inference_mode():
            seen[name, "whole"] = figures(metric)
        seen[name, "again"] = figures(metric)
        seen[name, "alone"] = figures(stream.fed(range(rank + 5), sync_on_compute=False))
        try:
            figures(stream.fed(**(stream.unlike if rank == 1 else {})))
        except boxscore.InputError as error:
            seen[name, "unlike"] = str(error)

    sampler = DistributedSampler(range(SAMPLES), seed=1)
    seen["padded samples"] = len(sampler) * ranks
    group = distributed.new_group([1, 2])
    for name, stream in ORDERED_STREAMS.items():
        seen[name, "padded"] = figures(stream.fed(sampler))
        seen[name, "identical"] = figures(stream.fed(range(SAMPLES)))
        own = [range(8), range(5), range(5, 14)][rank]
        seen[name, "group"] = figures(stream.fed(own, process_group=group))
    seen["mean"] = STREAMS["FID"].fed(share).statistics(real=True).mean
    return seen


if __name__ == "__main__":
    backend, folder = sys.argv[1:]
    if backend == "nccl":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(backend, timeout=timedelta(seconds=120))
    rank = distributed.get_rank()
    Path(folder, str(rank)).write_bytes(pickle.dumps(run(rank, distributed.get_world_size())))
    distributed.destroy_process_group()
