import numpy as np
import pytest

from boxscore import FrechetDistance
from boxscore.generation import streaming
from generation.samples import exact_fid, features
from streaming.ranks import gathered, sampler_shares

pytestmark = pytest.mark.filterwarnings("ignore:.*too few for a covariance")


def on_ranks(real, real_shares, generated, generated_shares, **options):
    metrics = [FrechetDistance(**options) for _ in real_shares]
    for metric, *shares in zip(metrics, real_shares, generated_shares, strict=True):
        for samples, rows in zip((real, generated), shares, strict=True):
            for batch in np.array_split(np.array(rows, int), 3):
                metric.update(samples[batch], real=samples is real)
    return gathered(metrics).compute()


@pytest.mark.parametrize("keep_features", [False, True])
@pytest.mark.parametrize(("samples", "ranks"), [(21, 2), (21, 4), (20, 4), (2, 5)])
def test_ranks_give_the_one_process_result(monkeypatch, keep_features, samples, ranks):
    monkeypatch.setattr(streaming, "PENDING_ROWS", 3)
    real, generated = features(samples, 16), features(23, 16, seed=1)
    for real_shares in sampler_shares(samples, ranks), [range(samples)] * ranks:
        for generated_shares in sampler_shares(23, ranks), [range(23)] * ranks:
            result = on_ranks(
                real, real_shares, generated, generated_shares, keep_features=keep_features
            )
            assert result.samples == (samples, 23)
            assert float(result) == pytest.approx(exact_fid(real, generated), rel=1e-9)
            dropped = result.protocol["dropped_repeats"]["generated"]["samples"]
            assert dropped == sum(map(len, generated_shares)) - 23


def test_repeats_can_be_kept():
    shares = sampler_shares(9, 2)
    result = on_ranks(features(9, 6), shares, features(9, 6, seed=1), shares, drop_repeats=False)
    assert result.samples == (10, 10)
    assert "dropped_repeats" not in result.protocol
