"""What a worker keeps between tasks."""

import numpy as np

from relcon_dask.store import cache


def test_shrinking_drops_every_block_and_halves_the_limit_until_the_release():
    share = cache.Share("shrinking", 8000)

    def loads():
        loaded = []
        for key in range(10):
            cache.fetch(share, key, lambda key=key: loaded.append(key) or np.zeros(100))
        return len(loaded)

    assert (loads(), loads()) == (10, 0)
    cache.shrink()
    assert (loads(), loads()) == (10, 5)
    cache.release(share.run)
    assert (loads(), loads()) == (10, 0)
    cache.release(share.run)


def test_blocks_give_way_to_new_ones_but_not_within_a_cycle():
    share = cache.Share("moving", 8000)

    def loads(keys):
        cache.next_task()
        loaded = []
        for key in keys:
            cache.fetch(share, key, lambda key=key: loaded.append(key) or np.zeros(100))
        return len(loaded)

    assert [loads(range(15)) for _ in range(8)] == [15, *[5] * 7]
    moved = [loads(range(first, first + 3)) for first in range(20, 60)]
    assert moved[-20:] == [1] * 20
    cache.release(share.run)
