import tracemalloc

import numpy as np
import pytest

import reidkit
from reidkit.clusterers import JaccardDBSCAN


def cluster(features, ids):
    JaccardDBSCAN(k1='auto', eps='auto')(features)


def rerank(features, ids):
    reidkit.evaluate(features[::4], features, ids[::4], ids, rerank=True)


@pytest.mark.parametrize('job', [cluster, rerank])
def test_memory_grows_with_the_images_and_not_with_their_pairs(job):
    def peak(count):
        rng, ids = np.random.default_rng(0), np.arange(count) // 16
        features = rng.normal(size=(count, 16))[ids] + rng.normal(0, 0.3, (count, 16))
        tracemalloc.start()
        job(features, ids)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(100)  # compiles the kernels
    assert peak(16_000) < 4.5 * peak(4_000)
