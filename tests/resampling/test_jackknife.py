import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from boxscore.resampling.groups import deal_images
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.student import t_quantile


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 5, 30, 63, 999])
def test_the_quantile_of_t_is_scipys(level, degrees):
    assert t_quantile(level, degrees) == pytest.approx(scipy.stats.t.ppf((1 + level) / 2, degrees))


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 20), st.integers(0, 9))
def test_a_deal_keeps_clusters_whole_and_groups_even(labels, most, seed):
    groups = deal_images(range(len(labels)), labels, Resampling(most, seed, 0.95))
    group_of_label = dict(zip(labels, groups.group, strict=True))
    assert groups.group.tolist() == [group_of_label[label] for label in labels]
    sizes = np.bincount(list(group_of_label.values()))
    assert len(sizes) == groups.groups == min(most, len(set(labels)))
    assert sizes.max() - sizes.min() <= 1
    assert ((~groups.is_kept).sum(axis=0) == groups.groups // 2).all()


def test_sums_and_support_equal_those_counted_one_by_one():
    rng = np.random.default_rng(0)
    groups = deal_images(range(30), np.arange(30) // 2, Resampling(4, 0, 0.95))
    images, cells, values = rng.integers([30, 5, 100], size=(60, 3)).T
    sums, support = (
        groups.resampled_sums(images, cells, values, 6),
        groups.support(images, cells, 6),
    )
    for cell in range(6):
        assert support[cell] == len(set(images[cells == cell] // 2))
        for resample in range(groups.resamples):
            is_kept = (cells == cell) & groups.is_kept[groups.group[images], resample]
            assert sums[cell, resample] == values[is_kept].sum()
