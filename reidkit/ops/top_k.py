"""The most similar images so far, kept up to date a tile of similarities at a time."""

import numba
import numpy as np
import torch

from .blocks import from_every_process

_RUN = 64  # entries that are first tested together, which the compiler vectorises


class TopK:
    """Each image's ``k`` best, with ties by index, whatever the order in which tiles arrive."""

    def __init__(self, count: int, k: int) -> None:
        self.values = np.full((count, k), -np.inf, np.float32)
        self.images = np.full((count, k), -1, np.int32)

    def add_tile(self, tile: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        """Offer the similarities of the images ``rows`` and ``columns`` to both."""
        _add_tile(self.values, self.images, tile, rows, columns)

    def lists(self) -> np.ndarray:
        """The best of all processes' tiles, with -1 where too few were offered."""
        merged, *others = from_every_process(self)
        for other in others:
            _merge(merged.values, merged.images, other.values, other.images)
        return merged.images


@numba.njit(cache=True, nogil=True)
def _add_tile(
    values: np.ndarray, images: np.ndarray, tile: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> None:
    floors = values[:, -1][columns]
    for row, entries in zip(rows, tile):  # noqa: B905 (numba has no `strict`)
        floor = values[row, -1]
        for start in range(0, len(columns), _RUN):
            run, run_floors = entries[start : start + _RUN], floors[start : start + _RUN]
            wanted = False
            for at in range(len(run)):
                wanted |= (run[at] >= floor) | (run[at] >= run_floors[at])
            if not wanted:
                continue
            for at in range(len(run)):
                if run[at] >= floor:
                    floor = _offer(values, images, row, run[at], columns[start + at])
                if run[at] >= run_floors[at]:
                    run_floors[at] = _offer(values, images, columns[start + at], run[at], row)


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
    known = False
    for place in range(last + 1):
        known |= images[row, place] == image
    if known:
        return values[row, last]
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
