import sys

import numpy as np
import pytest
import torch

from reidkit.ops import BACKENDS, InputError, nearest_neighbours
from reidkit.ops.neighbours import neighbours_and_reach

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a CUDA device')


@pytest.fixture(params=[*BACKENDS, 'tiles', 'cpu', pytest.param('cuda', marks=needs_cuda)])
def search(request, monkeypatch):
    """Each back end. A CPU tensor runs the same code as a CUDA one."""
    if request.param == 'tiles':
        monkeypatch.setattr('reidkit.ops.neighbours._TILE', 7)
        return nearest_neighbours
    if request.param in BACKENDS:
        return lambda features, k: nearest_neighbours(features, k, request.param)
    return lambda features, k: nearest_neighbours(torch.tensor(features, device=request.param), k)


def sorted_lists(features, k):
    similarity = features.astype(float) @ features.T
    np.fill_diagonal(similarity, np.inf)
    return np.argsort(-similarity, kind='stable')[:, :k]


@pytest.mark.parametrize(('count', 'k'), [(1, 5), (4, 30), (33, 1), (100, 12)])
def test_equals_a_full_sort(search, blobs, count, k):
    features = blobs(count, count)
    np.testing.assert_array_equal(search(features, k), sorted_lists(features, k))


@pytest.mark.parametrize('k', [3, 20, 140])
def test_self_comes_first_and_other_ties_follow_the_index(search, k):
    # These products are exact, so that every tie is a real one.
    features = np.random.default_rng(0).choice(np.float32([-0.5, 0.5]), (150, 4))
    np.testing.assert_array_equal(search(features, k), sorted_lists(features, k))


@pytest.mark.parametrize('kind', [np.asarray, torch.tensor])
def test_the_reach_is_the_largest_distance_in_any_tile(kind, blobs, monkeypatch):
    monkeypatch.setattr('reidkit.ops.neighbours._TILE', 70)
    features = blobs(0, 200)
    lists, reach = neighbours_and_reach(kind(features), 5)
    np.testing.assert_array_equal(lists, sorted_lists(features, 5))
    np.testing.assert_allclose(reach, (2 - 2 * features @ features.T).max(1), atol=1e-5)


@pytest.mark.parametrize('k', [10, 1500])  # the cells that are searched hold fewer than the second
def test_approximate_lists_are_full_and_mostly_right(k, blobs, monkeypatch):
    monkeypatch.setattr('reidkit.ops.neighbours.APPROXIMATE_FROM', 0)
    features = blobs(0, 2000)
    ours, exact = (nearest_neighbours(features, k, it) for it in ('approximate', 'exact'))
    assert ours[:, 0].tolist() == list(range(2000))
    assert all(len(set(row)) == k and row.min() >= 0 for row in ours)
    assert np.mean([np.isin(*rows).mean() for rows in zip(ours, exact, strict=True)]) > 0.97


def test_missing_faiss_is_explained(monkeypatch, blobs):
    monkeypatch.setitem(sys.modules, 'faiss', None)
    with pytest.raises(InputError, match='Install faiss-cpu'):
        nearest_neighbours(blobs(0, 5), 2, 'faiss')
