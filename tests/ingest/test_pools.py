import os

from cbir_index.workers.pools import local_pool, map_batches


def test_an_item_that_kills_its_process_is_singled_out():
    def double(items):
        if 123 in items:
            os._exit(1)
        return [2 * item for item in items]

    crashed = []
    with local_pool(400) as pool:
        batches = list(map_batches(pool, double, range(400), crashed=crashed.append))
    assert crashed == [123]
    assert sorted(each for _, result in batches for each in result) == [
        2 * item for item in range(400) if item != 123
    ]
