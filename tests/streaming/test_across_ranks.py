"""Every streaming metric gives the result of one process, on ranks simulated without torch."""

import numpy as np
import pytest

from streaming.batches import ORDERED_STREAMS, SAMPLES, figures, scored
from streaming.ranks import gathered, sampler_shares


@pytest.fixture(params=ORDERED_STREAMS)
def stream(request):
    return ORDERED_STREAMS[request.param]


def fed_in_batches(stream, share, size, **options):
    batches = [share[start : start + size] for start in range(0, len(share), size)]
    return stream.fed(*batches, **options)


@pytest.mark.parametrize(
    ("samples", "ranks", "batch_size"),
    [(20, 2, 4), (19, 2, 1), (20, 3, 7), (17, 4, 2), (9, 8, 3), (5, 7, 1), (5, 12, 1), (5, 10, 1)],
)
def test_padding_counts_once(stream, samples, ranks, batch_size):
    order = np.random.default_rng(samples).permutation(SAMPLES)[:samples]
    shares = [order[share] for share in sampler_shares(samples, ranks)]
    whole = gathered([fed_in_batches(stream, share, batch_size) for share in shares])
    stream.assert_same(figures(whole), figures(stream.fed(order)))


def test_identical_ranks_count_once(stream):
    whole = gathered([fed_in_batches(stream, range(SAMPLES), size) for size in (1, 6, SAMPLES)])
    stream.assert_same(figures(whole), figures(stream.fed(range(SAMPLES))))


@pytest.mark.parametrize(
    "shares",
    [
        [[], range(12), [], range(12, 20)],
        [range(0, 20, 3), range(1, 20, 3), range(2, 20, 3)],
        [range(3), range(3, 20)],
    ],
    ids=["empty ranks", "in turn without padding", "consecutive"],
)
def test_other_splits_lose_nothing(stream, shares):
    whole = gathered([stream.fed(share) for share in shares])
    stream.assert_same(figures(whole), figures(stream.fed(range(SAMPLES))))


def test_a_repeat_outside_the_pattern_counts(stream):
    whole = gathered([stream.fed([0, 2, 4, 6]), stream.fed([1, 3, 0, 7])])
    stream.assert_same(figures(whole), figures(stream.fed([0, 1, 2, 3, 4, 0, 6, 7])))


def test_repeats_can_be_kept(stream):
    whole = gathered([stream.fed(share, drop_repeats=False) for share in sampler_shares(7, 2)])
    stream.assert_same(figures(whole), figures(stream.fed([*range(7), 0])))


@pytest.mark.parametrize(
    "name", [name for name in ORDERED_STREAMS if name not in ("boxes", "masks")]
)
def test_the_protocol_records_repeats_only_where_there_are_some(name):
    def protocol(samples):
        whole = gathered([ORDERED_STREAMS[name].fed(share) for share in sampler_shares(samples, 3)])
        return (whole.result() if hasattr(whole, "result") else whole.compute()).to_dict()[
            "protocol"
        ]

    assert "dropped_repeats" not in protocol(9)
    expected = {"identical_ranks": [], "padded_ranks": [1, 2], "samples": 2}
    records = list(protocol(7)["dropped_repeats"].values())
    assert records in ([expected], [expected, expected])  # FID has real and generated samples.


@pytest.mark.parametrize(
    ("change", "images"),
    [
        ({"scores": [0.9 + 1e-7], "boxes": [[0, 0, 10, 10 + 1e-6]]}, 3),
        ({"scores": [0.901]}, 4),
        ({"boxes": [[0, 0, 10, 10.01]]}, 4),
        ({"labels": [2]}, 4),
    ],
)
def test_detections_repeat_only_up_to_rounding(change, images):
    first, second, third = (
        {"boxes": [[x, 0, 10, 10]], "scores": [0.9], "labels": [1]} for x in (0, 20, 40)
    )
    ranks = [
        scored([first, third], [first, third]),
        scored([second, {**first, **change}], [second, first]),
    ]
    assert gathered(ranks).result().protocol["images"] == images
