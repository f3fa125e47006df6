"""The clusterer of SpCL, Cluster Contrast and most methods since."""

import numpy as np
from mmengine.logging import print_log

from reidkit import ops
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS

from .base import Clusterer


@CLUSTERERS.register_module()
class JaccardDBSCAN(Clusterer):
    """DBSCAN on the k-reciprocal Jaccard distance.

    Args:
        k1: Length of each image's neighbour list, itself included.
        k2: How many of its nearest images each image's code is averaged over.
        eps: The largest distance at which two images are neighbours.
        min_samples: Neighbours, itself included, that make an image a core point.
        backend: The neighbour search, ``'exact'``, ``'faiss'`` or ``'approximate'``.
    """

    advice = (
        "If most images are outliers, raise the clusterer's eps or lower its min_samples; "
        'if a few clusters hold most images, lower its eps or k1.'
    )
    accepts_cuda = True

    def __init__(
        self,
        k1: int = 30,
        k2: int = 6,
        eps: float = 0.6,
        min_samples: int = 4,
        backend: str = 'exact',
    ) -> None:
        with ops.InputError.raised_as(ReidkitError, f'{type(self).__name__}: '):
            ops.require_count('k1', k1)
            ops.require_count('k2', k2, at_most=('k1', k1))
            ops.require_number('eps', eps, 0, 1)
            ops.require_count('min_samples', min_samples)
            ops.require_backend(backend)
        self.k1 = k1
        self.k2 = k2
        self.eps = eps
        self.min_samples = min_samples
        self.backend = backend

    def cluster(self, features: ops.Features, cameras: np.ndarray | None) -> np.ndarray:
        return ops.dbscan(self.pairs(features, self.eps), self.eps, self.min_samples)

    def pairs(self, features: ops.Features, radius: float) -> ops.Pairs:
        if ops.is_approximate(self.backend, len(features)):
            print_log(f'The neighbours of {len(features):,} images are approximate.', 'current')
        return ops.jaccard_pairs(features, radius, self.k1, self.k2, self.backend)
