"""Finding the samples that several ranks hold."""

import numpy as np
import pytest

from boxscore._utils.repeats import Ends, Fingerprint, Repeats, Share, digest, find_repeats
from streaming.ranks import sampler_shares


def repeats_in(*ranks):
    shares = {}
    for rank, samples in enumerate(ranks):
        ends = Ends()
        for sample in samples:
            ends = ends.followed_by(Ends(1, Fingerprint(sample), Fingerprint(sample)))
        shares[rank] = Share(ends.followed_by(Ends()), Fingerprint(tuple(samples)))
    return find_repeats(shares)


@pytest.mark.parametrize("ranks", range(1, 10))
def test_each_sample_of_a_sampler_remains_once(ranks):
    for samples in range(1, 30):
        shares = sampler_shares(samples, ranks)
        repeats = repeats_in(*shares)
        assert repeats.samples == sum(map(len, shares)) - samples
        for rank in repeats.identical_ranks:
            shares[rank].clear()
        for rank in repeats.padded_ranks:
            shares[rank].pop()
        assert sorted(sample for share in shares for sample in share) == list(range(samples))


@pytest.mark.parametrize(
    ("ranks", "expected"),
    [
        (["abc", "abc", "abc"], Repeats((1, 2), (), 6)),
        (["", "ab", "", "ab"], Repeats((3,), (), 2)),
        (["ac", "ac", "ba", "ba"], Repeats((1, 3), (2,), 5)),  # Two ranks for each model.
        (["ad", "ba", "cb"], Repeats((), (1, 2), 2)),
    ],
)
def test_whole_patterns_are_repeats(ranks, expected):
    assert repeats_in(*ranks) == expected


@pytest.mark.parametrize(
    "ranks",
    [
        ["abc", "da"],  # The sampler gives all ranks equally many.
        ["ad", "ba", "ce"],  # Padding reaches the last rank.
        ["ad", "be", "cb"],  # Padding starts from the first sample.
        ["abc", "adc"],
        ["ab", "ab", "cd"],
        ["", ""],
    ],
)
def test_equal_samples_outside_a_pattern_count(ranks):
    assert repeats_in(*ranks).samples == 0


def test_fingerprints_allow_rounding_and_nothing_more():
    values = np.array([3, 0, np.nan, -np.inf], np.float32)
    original = Fingerprint("cat", (values,))
    assert original.matches(Fingerprint("cat", (values + 1e-6,)))
    assert not original.matches(Fingerprint("cat", (values + 1e-3,)))
    assert not original.matches(Fingerprint("cat", (values[:3],)))
    assert not original.matches(Fingerprint("dog", (values,)))


def test_a_digest_covers_values_and_shape_but_not_layout():
    values = np.arange(6).reshape(2, 3)
    assert digest(values) == digest(np.asfortranarray(values))
    assert digest(values) not in (digest(values[::-1]), digest(values.reshape(3, 2)))
