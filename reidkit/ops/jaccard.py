"""The sparse, exact k-reciprocal Jaccard distance used for clustering."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .blocks import map_blocks
from .checks import InputError, require_count, require_number
from .features import Features, block_rows
from .neighbours import nearest_neighbours
from .reciprocal import CodeIndex, encode, expanded_sets, member_distances

# Ordinary data has tens of close pairs an image, but M copies of one image have M^2 / 2.
_PAIRS_ALLOWED = 25_000_000
_PAIRS_ALLOWED_PER_IMAGE = 100


class Pairs(NamedTuple):
    """Every pair ``first < second`` within ``radius``, those at distance 0 included."""

    first: np.ndarray
    second: np.ndarray
    distance: np.ndarray
    num_images: int
    radius: float


def jaccard_pairs(
    features: Features, radius: float, k1: int = 30, k2: int = 6, backend: str = 'exact'
) -> Pairs:
    """The pairs of unit-length features whose Jaccard distance is at most ``radius``."""
    require_count('k1', k1)
    require_count('k2', k2, at_most=('k1', k1))
    lists = nearest_neighbours(features, k1, backend)
    return close_pairs(jaccard_codes(features, lists, k1, k2), radius)


def jaccard_codes(features: Features, lists: np.ndarray, k1: int, k2: int) -> csr_array:
    """Each image's k-reciprocal code. The neighbour ``lists`` may be longer than ``k1``."""
    sets = expanded_sets(lists[:, :k1], k1)
    return encode(sets, member_distances(features, sets), lists, k2)


def close_pairs(codes: csr_array, radius: float) -> Pairs:
    """The pairs of rows whose Jaccard distance is at most ``radius``."""
    require_number('radius', radius, 0, 1)  # at 1, every pair would qualify
    index, count = CodeIndex(codes), codes.shape[0]
    allowed = _PAIRS_ALLOWED + _PAIRS_ALLOWED_PER_IMAGE * count
    found = 0

    def search(block: slice) -> tuple[np.ndarray, ...]:
        nonlocal found
        # Skip instead of raising: the other processes are waiting for this one's share.
        part = index.within(block if found <= allowed else slice(0, 0), radius)
        found += len(part[0])
        return part

    parts = map_blocks(search, count, block_rows(count), 'Jaccard distances')
    if sum(len(part[0]) for part in parts) > allowed:
        raise InputError(
            f'More than {allowed:,} pairs of these {count:,} images lie within a Jaccard distance '
            f'of {radius}, too many to hold. Thousands of the features are probably identical: '
            'remove duplicate images and check that the model has not collapsed, or lower eps.'
        )
    first, second, distance = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Pairs(first, second, distance, count, radius)
