"""k-nearest neighbours, without ever holding all the similarities."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .blocks import from_every_process, map_blocks
from .checks import InputError, require_count
from .faiss_search import APPROXIMATE_FROM, approximate_search, flat_search
from .features import Features, block_rows, similarities, to_distances, to_numpy
from .top_k import TopK, top_k_of_tensor

BACKENDS = ('exact', 'faiss', 'approximate')
_TILE = 2048  # images a side: large enough for the product's full speed, and 16 MB
_TITLE = 'Finding neighbours'
_Visitor = Callable[[Features, slice, slice], None]


def require_backend(backend: str) -> None:
    if backend not in BACKENDS:
        raise InputError(f'backend must be one of {", ".join(BACKENDS)}, not {backend!r}.')


def is_approximate(backend: str, count: int) -> bool:
    return backend == 'approximate' and count >= APPROXIMATE_FROM


def nearest_neighbours(features: Features, k: int, backend: str = 'exact') -> np.ndarray:
    """Each image's ``min(k, N)`` nearest images: itself first, and other ties by index."""
    require_count('k', k)
    require_backend(backend)
    k = min(k, len(features))
    if is_approximate(backend, len(features)):
        return _self_first(approximate_search(to_numpy(features), k))
    if backend == 'faiss':
        return _self_first(flat_search(to_numpy(features), k))
    return _self_first(_exact_search(features, k))


def neighbours_and_reach(features: Features, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The exact lists and, from the same product, each image's largest squared distance."""
    lowest = np.full(len(features), np.inf, np.float32)

    def note_lowest(tile: Features, rows: slice, columns: slice) -> None:
        for axis, images in ((1, rows), (0, columns)):
            least = tile.amin(axis) if isinstance(tile, torch.Tensor) else tile.min(axis)
            np.minimum(lowest[images], to_numpy(least), out=lowest[images])

    lists = _exact_search(features, min(k, len(features)), note_lowest)
    return _self_first(lists), to_distances(np.min(from_every_process(lowest), axis=0))


def nearest_in_other_groups(features: Features, k: int, groups: np.ndarray) -> np.ndarray:
    """Each image's exact list from outside its own group, filled up with -1 if that is short."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    names: Any = numbers.astype(np.int32)
    if isinstance(features, torch.Tensor):
        names = torch.from_numpy(names).to(features.device)

    def hide_own_group(tile: Features, rows: slice, columns: slice) -> None:
        tile[names[rows, None] == names[columns]] = -np.inf

    lists = _exact_search(features, min(k, len(features)), hide_own_group).astype(np.int32)
    lists[np.arange(lists.shape[1]) >= len(features) - sizes[numbers, None]] = -1
    return lists


def _exact_search(features: Features, k: int, visit: _Visitor = lambda *_: None) -> np.ndarray:
    """``visit`` sees each tile of similarities that this process computes, and may change it."""
    if isinstance(features, torch.Tensor):
        return _search_rows(features, k, visit)
    return _search_tiles(features, k, visit)


def _search_tiles(features: np.ndarray, k: int, visit: _Visitor) -> np.ndarray:
    """Similarity is symmetric, so half of the tiles serve both their rows and their columns."""
    best, images = TopK(len(features), k), np.arange(len(features))
    starts = range(0, len(features), _TILE)
    corners = [(top, left) for top in starts for left in starts if left >= top]

    def search(job: slice) -> None:
        rows, columns = (slice(start, start + _TILE) for start in corners[job.start])
        tile = features[rows] @ features[columns].T
        visit(tile, rows, columns)
        best.add_tile(tile, images[rows], images[columns])

    map_blocks(search, len(corners), 1, _TITLE)
    return best.lists()


def _search_rows(features: torch.Tensor, k: int, visit: _Visitor) -> np.ndarray:
    """On a GPU the product is cheap, and whole rows need the fewest steps."""

    def search(block: slice) -> np.ndarray:
        similarity = torch.as_tensor(similarities(features[block], features))
        visit(similarity, block, slice(None))
        return to_numpy(top_k_of_tensor(similarity, k))

    return np.concatenate(map_blocks(search, len(features), block_rows(len(features)), _TITLE))


def _self_first(nearest: np.ndarray) -> np.ndarray:
    """Duplicates and rounding can put an image later in its own list, or push it out."""
    lists = nearest.astype(np.int32, copy=False)
    own = np.flatnonzero(lists[:, 0] != np.arange(len(lists)))
    others = np.take_along_axis(
        lists[own], np.argsort(lists[own] == own[:, None], kind='stable'), 1
    )
    lists[own] = np.column_stack([own, others[:, :-1]])
    return lists
