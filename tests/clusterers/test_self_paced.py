from pathlib import Path

import numpy as np
import pytest

from reidkit import ops
from reidkit.clusterers import JaccardDBSCAN, SelfPacedDBSCAN


def test_worked_example():
    clusterer = SelfPacedDBSCAN()
    labels, tight = np.array([0] * 5 + [-1] * 2), np.array([0, 0, 0, 1, 1, -1, -1])
    assert clusterer.select(labels, tight, np.zeros(7, int)).tolist() == [0, 0, 0] + [-1] * 4
    assert clusterer.least_independence == pytest.approx(5 / 7)


def test_the_threshold_is_set_once_by_the_first_clusters_and_survives_a_resume():
    first, nothing = SelfPacedDBSCAN(), np.full(6, -1)
    assert first.select(nothing, nothing, nothing).tolist() == [-1] * 6
    assert first.least_independence is None
    labels = np.array([0, 0, 1, 1, 2, 2])
    first.select(labels, labels, labels)

    resumed = SelfPacedDBSCAN()
    resumed.load_state_dict(first.state_dict())
    merging = np.array([0, 0, 0, 0, 1, 1])
    assert resumed.select(labels, labels, merging).tolist() == [-1, -1, -1, -1, 0, 0]


def test_it_equals_the_rule_written_with_sets_and_computes_distances_once(monkeypatch):
    features = np.load(Path(__file__).parents[1] / 'golden/clustering.npz')['features']
    groups = []
    for eps in (0.6, 0.55, 0.65):
        labels = JaccardDBSCAN(eps=eps)(features)
        groups.append(
            [
                frozenset(np.flatnonzero(labels == it) if it >= 0 else [i])
                for i, it in enumerate(labels)
            ]
        )
    own = groups[0]
    compact, independent = (
        [len(a & b) / len(a | b) for a, b in zip(own, other, strict=True)] for other in groups[1:]
    )
    best = {it: max(independent[i] for i in it) for it in set(own) if len(it) > 1}
    alpha = sorted(best.values(), reverse=True)[min(len(best) - 1, round(0.9 * len(best)))]
    expected = [
        best.get(it, 0) >= alpha and compact[i] == max(compact[j] for j in it)
        for i, it in enumerate(own)
    ]

    calls, close_pairs = [], ops.close_pairs
    monkeypatch.setattr(ops, 'close_pairs', lambda *it: calls.append(1) or close_pairs(*it))
    assert (SelfPacedDBSCAN(eps_gap=0.05)(features) >= 0).tolist() == expected
    assert sum(expected) < sum(len(it) > 1 for it in own)
    assert len(calls) == 1
