import numpy as np
import pytest

from reidkit.ops import score_queries


def test_worked_example():
    distances = np.arange(7, dtype=np.float32)[None]
    scores = score_queries(distances.__getitem__, np.array([1]), np.array([1, 0, 1, 0, 0, 1, 0]))
    np.testing.assert_allclose(np.ravel(scores), [1, 0.7222, 0.5], atol=1e-4)


@pytest.mark.parametrize('rank_identities', [False, True])
@pytest.mark.parametrize('use_cameras', [False, True])
@pytest.mark.parametrize('levels', [1, 5, 10**6])
def test_equals_a_stable_sort(levels, use_cameras, rank_identities):
    rng = np.random.default_rng(levels)
    distances = (rng.integers(levels, size=(70, 50)) / levels).astype(np.float32)
    query_ids, gallery_ids = rng.integers(20, size=70), rng.integers(16, size=50)
    cameras = rng.integers(2, size=70), rng.integers(2, size=50)
    expected = []
    for row, identity, camera in zip(distances, query_ids, cameras[0], strict=True):
        order = np.argsort(row, kind='stable')
        same = gallery_ids[order] == identity
        removed = same & (cameras[1][order] == camera) & use_cameras
        ranks = np.flatnonzero(same[~removed]) + 1
        if len(ranks):
            precision = np.mean([hit / rank for hit, rank in enumerate(ranks, 1)])
            first = (
                len(set(gallery_ids[order][~removed][: ranks[0]])) if rank_identities else ranks[0]
            )
            expected.append((first, precision, len(ranks) / ranks[-1]))
    scores = score_queries(
        distances.__getitem__,
        query_ids,
        gallery_ids,
        cameras if use_cameras else None,
        (),
        rank_identities,
    )
    np.testing.assert_allclose(np.transpose(scores), expected)
