import numpy as np
import pytest

from reidkit.ops import count_close_pairs, greedy_matches, progressive_matches


def pairs(counts, tie_breaks=None):
    counts = np.array(counts)
    tie_breaks = np.zeros(counts.shape) if tie_breaks is None else np.array(tie_breaks)
    return np.transpose(greedy_matches(counts, tie_breaks)).tolist()


def test_count_priority_worked_examples():
    assert pairs([[5, 4], [3, 0]]) == [[0, 0]]
    assert pairs([[5, 4], [3, 1]]) == [[0, 0], [1, 1]]
    assert pairs([[0, 0]]) == []


def test_the_most_similar_images_break_a_tie_of_counts():
    assert pairs([[2, 2], [1, 0]], [[0.6, 0.7], [0.9, 0]]) == [[0, 1], [1, 0]]


@pytest.mark.parametrize('block', [7, 1000])
def test_counts_equal_a_visit_to_every_pair(block, blobs, monkeypatch):
    monkeypatch.setattr('reidkit.ops.matching.block_rows', lambda columns: block)
    rng = np.random.default_rng(0)
    features = np.split(blobs(0, 100), [60])
    labels = rng.integers(-1, 5, 60), rng.integers(-1, 3, 40)
    counts, peaks = count_close_pairs(features, labels, 0.2)
    assert counts.shape == (5, 3) and counts.any()
    for row, column in np.ndindex(5, 3):
        similarity = features[0][labels[0] == row] @ features[1][labels[1] == column].T
        assert counts[row, column] == (similarity >= 0.2).sum()
        assert peaks[row, column] == pytest.approx(similarity.max(), abs=1e-6)


def test_progressive_matching_worked_example():
    similarity = np.array([[0.9, 0.8], [0.85, 0.1], [0.3, 0.2]])
    assert [it.tolist() for it in progressive_matches(similarity)] == [[1, 0, 0], [1, 0]]
    assert [it.tolist() for it in progressive_matches(similarity.T)] == [[1, 0], [1, 0, 0]]


def test_progressive_matching_spreads_a_much_larger_side_evenly():
    column_of, row_of = progressive_matches(np.random.default_rng(0).random((11, 3)))
    assert sorted(np.bincount(column_of)) == [3, 4, 4]
    assert column_of[row_of].tolist() == [0, 1, 2]
