"""What holds for every streaming metric."""

import copy
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore._utils.streaming import StreamingMetric
from streaming.batches import SAMPLES, STREAMS, figures

ALL = range(SAMPLES)
splits = st.builds(
    np.split, st.permutations(ALL).map(np.array), st.lists(st.sampled_from(ALL)).map(sorted)
)


@pytest.fixture(params=STREAMS)
def stream(request):
    return STREAMS[request.param]


@pytest.fixture
def whole(stream):
    return figures(stream.fed(ALL))


def test_every_streaming_metric_is_covered():
    assert {type(s.make()) for s in STREAMS.values()} == set(StreamingMetric.__subclasses__())


@settings(max_examples=15)
@given(batches=splits)
def test_batches_of_any_size_and_order(stream, whole, batches):
    stream.assert_same(figures(stream.fed(*batches)), whole)


@settings(max_examples=15)
@given(shares=splits)
def test_pickled_shares_merge_into_the_whole(stream, whole, shares):
    total = stream.make()
    for share in shares:
        total.merge(pickle.loads(pickle.dumps(stream.fed(share))))
    stream.assert_same(figures(total), whole)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_by_itself(stream, whole, clone):
    original = stream.fed(ALL[:8])
    before, resumed = figures(original), clone(original)
    stream.update(resumed, [*ALL[8:]])
    stream.assert_same(figures(resumed), whole)
    stream.assert_same(figures(original), before)


def test_copies_keep_the_process_group_and_pickles_do_not(stream):
    group = threading.Lock()  # Like a real group, it can be neither copied nor pickled.
    metric = stream.fed(ALL, process_group=group)
    assert copy.copy(metric).process_group is copy.deepcopy(metric).process_group is group
    assert pickle.loads(pickle.dumps(metric)).process_group is None


def test_merged_metrics_share_no_state(stream):
    total, part = stream.make(), stream.fed(ALL[:8])
    total.merge(part)
    stream.update(total, [*ALL[8:12]])
    stream.update(part, [*ALL[12:]])
    stream.assert_same(figures(total), figures(stream.fed(ALL[:12])))
    stream.assert_same(figures(part), figures(stream.fed(ALL[:8], ALL[12:])))


def test_compute_disturbs_nothing_and_reset_forgets(stream, whole):
    metric = stream.fed(ALL[:8])
    early = figures(metric)
    stream.update(metric, [*ALL[8:]])
    stream.assert_same(figures(metric), whole)
    metric.reset()
    stream.update(metric, [*ALL[:8]])
    stream.assert_same(figures(metric), early)


def test_unlike_metrics_do_not_merge(stream, whole):
    metric = stream.fed(ALL)
    with pytest.raises(boxscore.InputError, match=f"differ in {next(iter(stream.unlike))}"):
        metric.merge(stream.make(**stream.unlike))
    with pytest.raises(boxscore.InputError, match="cannot merge a dict"):
        metric.merge({})
    stream.assert_same(figures(metric), whole)
