"""Match the clusters of one set of images with those of another."""

import numba
import numpy as np
from scipy.optimize import linear_sum_assignment

from .blocks import map_blocks
from .features import Features, block_rows, similarities, to_numpy


def count_close_pairs(
    features: tuple[Features, Features], labels: tuple[np.ndarray, np.ndarray], threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """By pair of clusters, how many image pairs reach ``threshold``, and their best similarity.

    Labels run from 0 without a gap, and negative ones are left out.
    """
    # In the order of their labels, a block of rows belongs to few clusters.
    rows, columns = (np.argsort(it, kind='stable')[np.count_nonzero(it < 0) :] for it in labels)
    others, column_starts = features[1][columns], _run_starts(labels[1][columns])

    def tally(block: slice) -> tuple[np.ndarray, ...]:
        similarity = to_numpy(similarities(features[0][rows[block]], others))
        clusters = labels[0][rows[block]]
        starts = _run_starts(clusters)
        close = np.add.reduceat(similarity >= threshold, starts, 0, np.int32)
        best = np.maximum.reduceat(similarity, starts, 0)
        return (
            clusters[starts],
            np.add.reduceat(close, column_starts, 1),
            np.maximum.reduceat(best, column_starts, 1),
        )

    shape = labels[0].max() + 1, len(column_starts)
    counts, peaks = np.zeros(shape, np.int64), np.full(shape, -np.inf, np.float32)
    parts = map_blocks(tally, len(rows), block_rows(len(columns)), 'Matching clusters')
    for clusters, close, best in parts:
        counts[clusters] += close
        peaks[clusters] = np.maximum(peaks[clusters], best)
    return counts, peaks


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(ordered, prepend=-1))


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
