"""Match the clusters of one set of images with those of another."""

import numba
import numpy as np
from scipy.optimize import linear_sum_assignment

from .blocks import from_every_process, map_blocks
from .features import Features, block_rows, similarities, to_numpy


def count_close_pairs(
    features: tuple[Features, Features], labels: tuple[np.ndarray, np.ndarray], threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """By pair of clusters, how many image pairs reach ``threshold``, and their best similarity.

    Images with a negative label are left out.
    """
    rows, columns = (np.flatnonzero(it >= 0) for it in labels)
    others, other_labels = features[1][columns], labels[1][columns]
    shape = labels[0].max() + 1, labels[1].max() + 1
    counts, peaks = np.zeros(shape, np.int64), np.full(shape, -np.inf, np.float32)

    def tally(block: slice) -> None:
        similarity = to_numpy(similarities(features[0][rows[block]], others))
        _tally(similarity, labels[0][rows[block]], other_labels, threshold, counts, peaks)

    map_blocks(tally, len(rows), block_rows(len(columns)), 'Matching clusters')
    return np.sum(from_every_process(counts), 0), np.max(from_every_process(peaks), 0)


@numba.njit(cache=True, nogil=True)
def _tally(
    similarity: np.ndarray,
    row_labels: np.ndarray,
    column_labels: np.ndarray,
    threshold: float,
    counts: np.ndarray,
    peaks: np.ndarray,
) -> None:
    for row, label in enumerate(row_labels):
        own_counts, own_peaks = counts[label], peaks[label]
        for column, other in enumerate(column_labels):
            own_counts[other] += similarity[row, column] >= threshold
            own_peaks[other] = max(own_peaks[other], similarity[row, column])


def greedy_matches(counts: np.ndarray, tie_breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns paired one to one, the highest count first, and never a count of 0."""
    cells = np.flatnonzero(counts)
    cells = cells[np.lexsort((-tie_breaks.ravel()[cells], -counts.ravel()[cells]))]
    return np.divmod(cells[_first_come(cells, *counts.shape)], counts.shape[1])


@numba.njit(cache=True, nogil=True)
def _first_come(cells: np.ndarray, rows: int, columns: int) -> np.ndarray:
    row_taken, column_taken = np.zeros(rows, np.bool_), np.zeros(columns, np.bool_)
    accepted = np.zeros(len(cells), np.bool_)
    for index, cell in enumerate(cells):
        row, column = divmod(cell, columns)
        if not (row_taken[row] or column_taken[column]):
            accepted[index] = row_taken[row] = column_taken[column] = True
    return accepted


def progressive_matches(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column for every row, and a row for every column (Wu and Ye, CVPR 2023).

    The cheapest assignment settles the smaller side, and is repeated for the rest of the larger.
    """
    if len(similarity) < similarity.shape[1]:
        return progressive_matches(similarity.T)[::-1]
    cost = np.exp(-similarity)
    column_of, row_of = np.full(len(cost), -1), np.full(cost.shape[1], -1)
    while len(waiting := np.flatnonzero(column_of < 0)):
        rows, columns = linear_sum_assignment(cost[waiting])
        column_of[waiting[rows]] = columns
        if len(waiting) == len(cost):
            row_of[columns] = rows
    return column_of, row_of
