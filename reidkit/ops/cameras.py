"""Keep the cameras from deciding the clusters."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from .checks import require_count
from .features import Features, unit_rows
from .neighbours import nearest_in_other_groups, nearest_neighbours
from .reciprocal import encode, member_distances, reciprocal_sets

_LEAST_IMAGES_TO_CENTRE = 50  # the mean of fewer is mostly their few identities


def images_by_camera(cameras: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(cameras, kind='stable')
    return np.split(order, np.unique(cameras[order], return_index=True)[1][1:])


def centred_by_camera(features: Features, cameras: np.ndarray) -> Features:
    """Unit rows after taking away each camera's mean. A small camera takes the overall mean."""
    centred = features.clone() if isinstance(features, torch.Tensor) else features.copy()
    overall = features.mean(0)
    for images in images_by_camera(cameras):
        large = len(images) >= _LEAST_IMAGES_TO_CENTRE
        centred[images] -= features[images].mean(0) if large else overall
    return unit_rows(centred)


@dataclass(frozen=True)
class CameraAware:
    """CA-Jaccard (Chen et al., CVPR 2024): neighbour lists with places reserved for other cameras.

    An image's list holds ``k1_intra + 1`` images of its own camera, itself first, and
    ``k1_inter + 1`` of the others. Its code is averaged over the first ``k2`` of each.
    """

    k1_intra: int = 5
    k1_inter: int = 20
    k2_intra: int = 2
    k2_inter: int = 4

    def __post_init__(self) -> None:
        for kind in ('intra', 'inter'):
            k1, k2 = getattr(self, f'k1_{kind}'), getattr(self, f'k2_{kind}')
            require_count(f'k1_{kind}', k1)
            require_count(f'k2_{kind}', k2, at_most=(f'k1_{kind} + 1', k1 + 1))

    def codes(self, features: Features, cameras: np.ndarray) -> csr_array:
        own = np.full((len(features), self.k1_intra + 1), -1, np.int32)
        for images in images_by_camera(cameras):
            nearest = nearest_neighbours(features[images], self.k1_intra + 1)
            own[images, : nearest.shape[1]] = images[nearest]
        other = nearest_in_other_groups(features, self.k1_inter + 1, cameras)
        sets = reciprocal_sets(np.hstack([own, other]))
        averaged = np.hstack([own[:, : self.k2_intra], other[:, : self.k2_inter]])
        return encode(sets, member_distances(features, sets), averaged, averaged.shape[1])
