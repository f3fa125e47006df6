"""The clusterer of SpCL, Cluster Contrast and most methods since."""

import numpy as np
from mmengine.logging import print_log

from reidkit import ops
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS
from reidkit.settings import check_arguments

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
        k1: int = 30,
        k2: int = 6,
        eps: float = 0.6,
        min_samples: int = 4,
        backend: str = 'exact',
        centre_cameras: bool = False,
        camera_aware: bool | dict = False,
    ) -> None:
        with ops.InputError.raised_as(ReidkitError, f'{type(self).__name__}: '):
            ops.require_count('k1', k1)
            ops.require_count('k2', k2, at_most=('k1', k1))
            ops.require_number('eps', eps, 0, 1)
            ops.require_count('min_samples', min_samples)
            ops.require_backend(backend)
            self.camera_aware = _parse_camera_aware(camera_aware, backend)
        self.k1 = k1
        self.k2 = k2
        self.eps = eps
        self.min_samples = min_samples
        self.backend = backend
        self.centre_cameras = centre_cameras

    def cluster(self, features: ops.Features, cameras: np.ndarray | None) -> np.ndarray:
        return ops.dbscan(self.pairs(features, cameras, self.eps), self.eps, self.min_samples)

    def pairs(self, features: ops.Features, cameras: np.ndarray | None, radius: float) -> ops.Pairs:
        if cameras is None:
            cameras = np.zeros(len(features), int)
        if self.centre_cameras:
            features = ops.centred_by_camera(features, cameras)
        if self.camera_aware and (cameras != cameras[0]).any():
            return ops.close_pairs(self.camera_aware.codes(features, cameras), radius)
        if ops.is_approximate(self.backend, len(features)):
            print_log(f'The neighbours of {len(features):,} images are approximate.', 'current')
        return ops.jaccard_pairs(features, radius, self.k1, self.k2, self.backend)


def _parse_camera_aware(setting: bool | dict, backend: str) -> ops.CameraAware | None:
    settings = setting if isinstance(setting, dict) else {} if setting else None
    if settings is None:
        return None
    if backend != 'exact':
        raise ReidkitError("camera_aware needs backend='exact'.")
    check_arguments(ops.CameraAware, settings, 'camera_aware')
    return ops.CameraAware(**settings)
