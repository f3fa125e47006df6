"""Stand-ins for unknown cameras: groups of images with a similar background."""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

_IMAGES_PER_GROUP, _MOST_GROUPS = 200, 24


def describe_backgrounds(pixels: Tensor) -> np.ndarray:
    """The light, colour cast and texture of the top and bottom corners of uint8 (N, H, W, 3)."""
    rows, columns = max(pixels.shape[1] // 8, 1), max(pixels.shape[2] // 4, 2)
    parts = []
    for band in (pixels[:, :rows], pixels[:, -rows:]):
        corners = torch.cat([band[:, :, :columns], band[:, :, -columns:]], 1).cpu() / 255
        colour = (corners.flatten(1, 2).median(1).values + 0.02).log()
        texture = (corners.diff(dim=2).abs().mean((1, 2, 3)) + 1e-3).log()
        red, green, blue = colour.T
        parts += [colour.mean(1), red - green, blue - green, texture]
    return torch.stack(parts, 1).double().numpy()


def group_backgrounds(descriptions: np.ndarray) -> np.ndarray:
    """A group number from 0 for each image, by k-means."""
    rng = np.random.default_rng(0)
    points = (descriptions - descriptions.mean(0)) / (descriptions.std(0) + 1e-3)
    points += rng.normal(0, 1e-3, points.shape)  # blank backgrounds still make several groups
    count = np.clip(len(points) // _IMAGES_PER_GROUP, 2, _MOST_GROUPS)
    with warnings.catch_warnings(action='ignore'):  # that a group has emptied
        _, groups = kmeans2(points, rng.choice(points, count, replace=False), 30, minit='matrix')
    return np.unique(groups, return_inverse=True)[1]
