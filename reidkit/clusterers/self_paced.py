"""SpCL's clusterer, which keeps only the reliable clusters."""

from typing import Any

import numpy as np

from reidkit import ops
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS

from .jaccard_dbscan import AUTO, JaccardDBSCAN


@CLUSTERERS.register_module()
class SelfPacedDBSCAN(JaccardDBSCAN):
    """Releases the images whose cluster changes when ``eps`` moves by ``eps_gap`` either way.

    The first call that finds a cluster fixes the independence that clusters need from then on.
    """

    def __init__(self, eps_gap: float = 0.02, **settings: Any) -> None:
        super().__init__(**settings)
        radii = ops.RADII if self.eps == AUTO else [float(self.eps)]
        if not 0 <= eps_gap < min(radii[0], 1 - radii[-1]):
            raise ReidkitError(f'eps plus or minus eps_gap={eps_gap} must lie between 0 and 1.')
        self.eps_gap = eps_gap
        self.least_independence: float | None = None

    def cluster(self, features: ops.Features, cameras: np.ndarray | None) -> np.ndarray:
        pairs, eps = self.graph(features, cameras, spare=self.eps_gap)
        radii = eps, eps - self.eps_gap, eps + self.eps_gap
        return self.select(*(ops.dbscan(pairs, radius, self.min_samples) for radius in radii))

    def select(self, labels: np.ndarray, tight: np.ndarray, loose: np.ndarray) -> np.ndarray:
        """``labels`` with -1 for the unreliable images, and the clusters left renumbered."""
        groups = ops.outliers_as_classes(labels)
        compactness, independence = (_overlaps(groups, it) for it in (tight, loose))
        best_compactness, best_independence = (
            _maxima(it, groups) for it in (compactness, independence)
        )
        if self.least_independence is None:
            ranked = np.sort(best_independence[np.bincount(groups) > 1])[::-1]
            if not len(ranked):
                return np.full(len(labels), -1)
            self.least_independence = float(ranked[min(len(ranked) - 1, round(0.9 * len(ranked)))])
        kept = (labels >= 0) & (compactness == best_compactness[groups])
        kept &= best_independence[groups] >= self.least_independence
        selected = np.full(len(labels), -1)
        selected[kept] = np.unique(labels[kept], return_inverse=True)[1]
        return selected

    def state_dict(self) -> dict[str, Any]:
        return {'least_independence': self.least_independence}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.least_independence = state['least_independence']


def _overlaps(groups: np.ndarray, other_labels: np.ndarray) -> np.ndarray:
    """For each image, the intersection over union of its two groups."""
    others = ops.outliers_as_classes(other_labels)
    _, pair, counts = np.unique(
        groups * len(groups) + others, return_inverse=True, return_counts=True
    )
    shared = counts[pair]
    return shared / (np.bincount(groups)[groups] + np.bincount(others)[others] - shared)


def _maxima(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    maxima = np.zeros(groups.max() + 1)
    np.maximum.at(maxima, groups, values)
    return maxima
