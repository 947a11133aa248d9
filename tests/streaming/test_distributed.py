"""All four metrics under a real torchrun, on loopback."""

import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from streaming.batches import ORDERED_STREAMS, SAMPLES, STREAMS, figures
from streaming.ranks import sampler_shares

torch = pytest.importorskip("torch")

RANKS = 3
BACKENDS = ["gloo", *(["nccl"] if torch.cuda.device_count() >= RANKS else [])]


@pytest.fixture(scope="module", params=BACKENDS)
def ranks(request, tmp_path_factory):
    """What each rank saw."""
    folder, script = tmp_path_factory.mktemp("ranks"), Path(__file__).with_name("rank.py")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    paths = [str(script.parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(paths),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={RANKS}"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [*torchrun, *address, script, request.param, folder], env=environment, check=True
    )
    return [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(RANKS)]


@pytest.mark.parametrize("name", STREAMS)
def test_every_rank_gets_the_whole_answer_each_time(ranks, name):
    stream, first = STREAMS[name], ranks[0][name, "whole"]
    stream.assert_same(first, figures(stream.fed(range(SAMPLES))))
    for seen in ranks:
        np.testing.assert_equal(seen[name, "whole"], first)
        np.testing.assert_equal(seen[name, "again"], first)


@pytest.mark.parametrize("name", STREAMS)
def test_without_sync_a_rank_scores_its_own(ranks, name):
    for rank, seen in enumerate(ranks):
        STREAMS[name].assert_same(seen[name, "alone"], figures(STREAMS[name].fed(range(rank + 5))))


@pytest.mark.parametrize("name", STREAMS)
def test_unlike_settings_raise_on_every_rank(ranks, name):
    for seen in ranks:
        assert f"differ in {next(iter(STREAMS[name].unlike))}" in seen[name, "unlike"]


@pytest.mark.parametrize("name", ORDERED_STREAMS)
def test_padding_counts_once(ranks, name):
    stream = ORDERED_STREAMS[name]
    sampler = torch.utils.data.DistributedSampler(range(SAMPLES), num_replicas=1, rank=0, seed=1)
    for seen in ranks:
        assert seen["padded samples"] > SAMPLES
        stream.assert_same(seen[name, "padded"], figures(stream.fed(sampler)))


@pytest.mark.parametrize("name", ORDERED_STREAMS)
def test_identical_ranks_count_once(ranks, name):
    stream = ORDERED_STREAMS[name]
    for seen in ranks:
        stream.assert_same(seen[name, "identical"], figures(stream.fed(range(SAMPLES))))


@pytest.mark.parametrize("name", ORDERED_STREAMS)
def test_a_group_gathers_only_its_members(ranks, name):
    stream = ORDERED_STREAMS[name]
    outsider, *members = ranks
    stream.assert_same(outsider[name, "group"], figures(stream.fed(range(8))))
    for seen in members:
        stream.assert_same(seen[name, "group"], figures(stream.fed(range(14))))


@pytest.mark.parametrize(("samples", "world_size"), [(9, 3), (10, 4), (3, 4), (2, 7)])
def test_the_simulated_sampler_is_the_real_one(samples, world_size):
    for rank, share in enumerate(sampler_shares(samples, world_size)):
        sampler = torch.utils.data.DistributedSampler(range(samples), world_size, rank, False)
        assert share == list(sampler)


def test_feature_statistics_cover_all_ranks(ranks):
    expected = STREAMS["FID"].fed(range(SAMPLES)).statistics(real=True).mean
    for seen in ranks:
        np.testing.assert_allclose(seen["mean"], expected, rtol=1e-12)
