"""The k-reciprocal encoding (Zhong et al., CVPR 2017) behind clustering and re-ranking."""

import numba
import numpy as np
from scipy.sparse import csr_array

from .features import Features, to_distances, to_numpy


def expanded_sets(lists: np.ndarray, k1: int) -> csr_array:
    """Row i marks i's reciprocal neighbours, and their half sets that mostly lie among them."""
    full = reciprocal_sets(lists)
    half = reciprocal_sets(lists[:, : round(k1 / 2) + 1])
    accepted = (full @ half).multiply(full).tocsr()  # `half` is symmetric: these are overlaps
    accepted.data = 3 * accepted.data > 2 * np.diff(half.indptr)[accepted.indices]
    accepted.eliminate_zeros()
    return full + accepted @ half


def _membership(lists: np.ndarray) -> csr_array:
    """Row i marks the images in i's list, where -1 is an empty place."""
    count, filled = len(lists), lists >= 0
    starts = np.zeros(count + 1, np.int32)
    np.cumsum(filled.sum(1), out=starts[1:])
    return csr_array((np.ones(starts[-1], np.float32), lists[filled], starts), (count, count))


def reciprocal_sets(lists: np.ndarray) -> csr_array:
    listed = _membership(lists)
    return listed.multiply(listed.T).tocsr()


def member_distances(features: Features, sets: csr_array) -> np.ndarray:
    """The squared distance of each stored entry of ``sets``, which may lie outside the lists."""
    return to_distances(_member_products(to_numpy(features), sets.indptr, sets.indices))


@numba.njit(cache=True, nogil=True, fastmath={'reassoc', 'contract'})
def _member_products(features: np.ndarray, starts: np.ndarray, members: np.ndarray) -> np.ndarray:
    products = np.empty(len(members), np.float32)
    for image in range(len(features)):
        for entry in range(starts[image], starts[image + 1]):
            own, other = features[image], features[members[entry]]
            total = np.float32(0)
            for axis in range(len(own)):
                total += own[axis] * other[axis]
            products[entry] = total
    return products


def encode(sets: csr_array, distances: np.ndarray, lists: np.ndarray, k2: int) -> csr_array:
    """Weigh each set's members by distance, then average over each image's ``k2`` nearest."""
    weights = np.exp(-distances)
    weights /= np.repeat(np.add.reduceat(weights, sets.indptr[:-1]), np.diff(sets.indptr))
    nearest = lists[:, :k2]
    codes = _membership(nearest) @ csr_array((weights, sets.indices, sets.indptr), sets.shape)
    codes.data /= np.repeat((nearest >= 0).sum(1, np.float32), np.diff(codes.indptr))
    codes.sort_indices()  # a fixed order of summation makes the distance exactly symmetric
    return codes


class CodeIndex:
    """An inverted index of codes, which visits only the pairs that overlap."""

    def __init__(self, codes: csr_array) -> None:
        self._by_image, self._by_member = (
            (matrix.indptr, matrix.indices, matrix.data) for matrix in (codes, codes.tocsc())
        )

    def within(self, block: slice, radius: float, first_column: int = 0) -> tuple[np.ndarray, ...]:
        """Rows, columns and Jaccard distances of the overlapping pairs within ``radius``.

        Rows come from ``block``. Columns lie after their row, and from ``first_column`` on.
        """
        return _overlapping(
            self._by_image,
            self._by_member,
            block.start,
            block.stop,
            first_column,
            np.float32(radius),
        )


@numba.njit(cache=True, nogil=True)
def _overlapping(
    by_image: tuple, by_member: tuple, start: int, stop: int, first_column: int, radius: np.float32
) -> tuple[np.ndarray, ...]:
    image_starts, members, weights = by_image
    member_starts, holders, holder_weights = by_member
    count = len(image_starts) - 1
    # Room for the worst case costs nothing: only the pages that are written to are mapped.
    rows = np.empty((stop - start) * count, np.int32)
    columns, distances = np.empty_like(rows), np.empty(len(rows), np.float32)
    shared, touched = np.zeros(count, np.float32), np.empty(count, np.int32)
    found = 0
    for row in range(start, stop):
        lowest, overlaps = max(row + 1, first_column), 0
        for entry in range(image_starts[row], image_starts[row + 1]):
            member, weight = members[entry], weights[entry]
            for place in range(member_starts[member + 1] - 1, member_starts[member] - 1, -1):
                column = holders[place]
                if column < lowest:
                    break
                if shared[column] == 0:
                    touched[overlaps] = column
                    overlaps += 1
                shared[column] += min(weight, holder_weights[place])
        for column in touched[:overlaps]:
            distance = np.float32(max(0.0, 1 - shared[column] / (2 - shared[column])))
            shared[column] = 0
            if distance <= radius:
                rows[found], columns[found], distances[found] = row, column, distance
                found += 1
    return rows[:found].copy(), columns[:found].copy(), distances[:found].copy()
