"""Work that is shared among Python's threads, such as the files of a folder."""

import time

import pytest

from boxscore._utils.files import map_in_threads


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_results_keep_their_order(threads, count):
    assert [*map_in_threads(str, range(count))] == [*map(str, range(count))]


def test_slow_items_are_not_grouped_so_that_stopping_waits_for_few(threads):
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.01)

    results = map_in_threads(work, range(1000))
    for _ in range(20):
        next(results)
    results.close()
    assert len(started) <= 20 + 2 * threads
