"""The clusterer of SpCL, Cluster Contrast and most methods since."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from mmengine.logging import print_log

from reidkit import ops
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS
from reidkit.settings import check_arguments

from .base import Clusterer

AUTO = 'auto'
_AUTO_K1 = (10, 15, 20, 30)
_LEAST_LISTS = 8  # with lists that hold more of the images, any one cluster looks right


class Graph(NamedTuple):
    """The close pairs, and the radius at which to cluster them."""

    pairs: ops.Pairs
    eps: float


@CLUSTERERS.register_module()
class JaccardDBSCAN(Clusterer):
    """DBSCAN on the k-reciprocal Jaccard distance.

    Args:
        k1: Length of each image's neighbour list, itself included, or 'auto'.
        k2: How many of its nearest images each image's code is averaged over. With an automatic
            ``k1``, at most a quarter of that.
        eps: The largest distance at which two images are neighbours, or 'auto'.
        min_samples: Neighbours, itself included, that make an image a core point.
        backend: The neighbour search, ``'exact'``, ``'faiss'`` or ``'approximate'``.
        centre_cameras: Take each camera's mean feature away first.
        camera_aware: True, or the settings of :class:`~reidkit.ops.CameraAware`, which then stand
            in for ``k1`` and ``k2``. Without two cameras, the ordinary distance is used.
    """

    advice = (
        "If most images are outliers, raise the clusterer's eps or lower its min_samples; "
        'if a few clusters hold most images, lower its eps or k1.'
    )
    accepts_cuda = True

    def __init__(
        self,
        k1: int | str = 30,
        k2: int = 6,
        eps: float | str = 0.6,
        min_samples: int = 4,
        backend: str = 'exact',
        centre_cameras: bool = False,
        camera_aware: bool | dict = False,
    ) -> None:
        with ops.InputError.raised_as(ReidkitError, f'{type(self).__name__}: '):
            if k1 != AUTO:
                ops.require_count('k1', k1)
            ops.require_count('k2', k2, at_most=None if k1 == AUTO else ('k1', int(k1)))
            if eps != AUTO:
                ops.require_number('eps', eps, 0, 1)
            ops.require_count('min_samples', min_samples)
            ops.require_backend(backend)
            self.camera_aware = _parse_camera_aware(camera_aware, backend)
        if k1 == AUTO and eps != AUTO:
            raise ReidkitError("k1='auto' needs eps='auto', since the right eps depends on k1.")
        self.k1 = k1
        self.k2 = k2
        self.eps = eps
        self.min_samples = min_samples
        self.backend = backend
        self.centre_cameras = centre_cameras

    def cluster(self, features: ops.Features, cameras: np.ndarray | None) -> np.ndarray:
        return ops.dbscan(*self.graph(features, cameras), self.min_samples)

    def graph(self, features: ops.Features, cameras: np.ndarray | None, spare: float = 0) -> Graph:
        """Settle the automatic settings. The pairs reach at least ``spare`` beyond ``eps``."""
        if self.eps != AUTO:
            eps = float(self.eps)
            return Graph(next(self._candidates(features, cameras, eps + spare))[1], eps)
        most = -1.0
        for k1, pairs in self._candidates(features, cameras, max(ops.NEAR, ops.RADII[-1] + spare)):
            eps, agreement = ops.best_radius(pairs, self.min_samples)
            if agreement > most:
                best, most = Graph(pairs, eps), agreement
                self.chosen = dict(eps=eps, k1=k1) if k1 else dict(eps=eps)
        return best

    def _candidates(
        self, features: ops.Features, cameras: np.ndarray | None, radius: float
    ) -> Iterator[tuple[int | None, ops.Pairs]]:
        """The pairs for each value that ``k1`` may take, from one neighbour search."""
        if cameras is None:
            cameras = np.zeros(len(features), int)
        if self.centre_cameras:
            features = ops.centred_by_camera(features, cameras)
        if self.camera_aware and (cameras != cameras[0]).any():
            yield None, ops.close_pairs(self.camera_aware.codes(features, cameras), radius)
            return
        if ops.is_approximate(self.backend, len(features)):
            print_log(f'The neighbours of {len(features):,} images are approximate.', 'current')
        lengths = self._list_lengths(len(features))
        lists = ops.nearest_neighbours(features, max(lengths), self.backend)
        for k1, k2 in lengths.items():
            yield k1, ops.close_pairs(ops.jaccard_codes(features, lists, k1, k2), radius)

    def _list_lengths(self, count: int) -> dict[int, int]:
        """``k2`` by ``k1``, shortest first."""
        if self.k1 != AUTO:
            return {int(self.k1): self.k2}
        longest = max(count // _LEAST_LISTS, self.min_samples + 1)
        lengths = (min(k1, longest) for k1 in _AUTO_K1)
        return {k1: min(self.k2, math.ceil(k1 / 4)) for k1 in lengths}


def _parse_camera_aware(setting: bool | dict, backend: str) -> ops.CameraAware | None:
    settings = setting if isinstance(setting, dict) else {} if setting else None
    if settings is None:
        return None
    if backend != 'exact':
        raise ReidkitError("camera_aware needs backend='exact'.")
    check_arguments(ops.CameraAware, settings, 'camera_aware')
    return ops.CameraAware(**settings)
