"""Choose DBSCAN's radius without labels."""

import numpy as np

from .dbscan import dbscan
from .jaccard import Pairs

NEAR = 0.8
"""The Jaccard distance within which two images probably show one identity."""
RADII = tuple(steps / 40 for steps in range(8, 31))


def best_radius(pairs: Pairs, min_samples: int) -> tuple[float, float]:
    """The radius whose clusters agree best with the near pairs, and that agreement.

    Too small a radius leaves near pairs apart, and too large a one chains far pairs together.
    """
    near = pairs.distance <= NEAR
    first, second = pairs.first[near], pairs.second[near]
    scores = [agreement(dbscan(pairs, eps, min_samples), first, second) for eps in RADII]
    return RADII[np.argmax(scores)], max(scores)


def agreement(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The F-score of the pairs that share a cluster, against the given pairs."""
    sizes = np.bincount(labels[labels >= 0])
    together = np.count_nonzero((labels[first] == labels[second]) & (labels[first] >= 0))
    return float(2 * together / max(len(first) + (sizes * (sizes - 1) // 2).sum(), 1))
