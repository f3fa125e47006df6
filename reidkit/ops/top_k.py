"""The most similar images so far, kept up to date a tile of similarities at a time."""

import numba
import numpy as np
import torch

_RUN = 64  # entries that are first tested together, which the compiler vectorises


class TopK:
    """Each image's ``k`` best, with ties by index, whatever the order in which tiles arrive."""

    def __init__(self, count: int, k: int) -> None:
        self.values = np.full((count, k), -np.inf, np.float32)
        self.images = np.zeros((count, k), np.int32)

    def add_tile(self, tile: np.ndarray, top: int, left: int) -> None:
        """Offer the tile to its rows and, unless it lies on the diagonal, to its columns."""
        _add_tile(self.values, self.images, tile, top, left)

    def merge(self, other: 'TopK') -> None:
        _merge(self.values, self.images, other.values, other.images)


@numba.njit(cache=True, nogil=True)
def _add_tile(
    values: np.ndarray, images: np.ndarray, tile: np.ndarray, top: int, left: int
) -> None:
    width = tile.shape[1]
    floors = values[left : left + width, -1].copy()
    if top == left:
        floors[:] = np.inf
    for row, entries in enumerate(tile):
        floor = values[top + row, -1]
        for start in range(0, width, _RUN):
            run, run_floors = entries[start : start + _RUN], floors[start : start + _RUN]
            wanted = False
            for at in range(len(run)):
                wanted |= (run[at] >= floor) | (run[at] >= run_floors[at])
            if not wanted:
                continue
            for at in range(len(run)):
                if run[at] >= floor:
                    floor = _offer(values, images, top + row, run[at], left + start + at)
                if run[at] >= run_floors[at]:
                    run_floors[at] = _offer(values, images, left + start + at, run[at], top + row)


@numba.njit(cache=True, nogil=True)
def _merge(
    values: np.ndarray, images: np.ndarray, other_values: np.ndarray, other_images: np.ndarray
) -> None:
    for row in range(len(values)):
        for place, value in enumerate(other_values[row]):
            _offer(values, images, row, value, other_images[row, place])


@numba.njit(inline='always')
def _offer(values: np.ndarray, images: np.ndarray, row: int, value: float, image: int) -> float:
    """Insert into the row's sorted list, and return the value that a newcomer must now reach."""
    last = values.shape[1] - 1
    for place in range(last, -1, -1):
        held = values[row, place]
        if held > value or (held == value and images[row, place] < image):
            break
        if place < last:
            values[row, place + 1], images[row, place + 1] = held, images[row, place]
        values[row, place], images[row, place] = value, image
    return values[row, last]


def top_k_of_tensor(similarity: torch.Tensor, k: int) -> torch.Tensor:
    """Each row's ``k`` best columns, with ties by index."""
    # topk breaks ties arbitrarily, so rank integers made of the value's bits and the column.
    keys = similarity.abs().view(torch.int32).long()
    keys *= similarity.sign().int()
    keys *= 2**32
    keys -= torch.arange(similarity.shape[1], device=similarity.device)
    return keys.topk(k).indices
