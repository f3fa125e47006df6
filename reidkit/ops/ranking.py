"""Retrieval scores from the ranks of the true matches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np

from .blocks import map_blocks
from .features import block_rows


class QueryScores(NamedTuple):
    """One entry for each query that has a valid match."""

    first_rank: np.ndarray
    average_precision: np.ndarray
    inverse_negative_penalty: np.ndarray


def score_queries(
    distances: Callable[[slice], np.ndarray],
    query_ids: np.ndarray,
    gallery_ids: np.ndarray,
    cameras: tuple[np.ndarray, np.ndarray] | None = None,
    hidden: Sequence[tuple[np.ndarray, np.ndarray]] = (),
    rank_identities: bool = False,
) -> QueryScores:
    """Score the queries, asking ``distances`` for a block of their rows at a time.

    With ``cameras`` (the queries' and the gallery's), a query does not see the gallery images
    that share both its identity and its camera. Each pair in ``hidden`` masks some queries, and
    the gallery images that they do not see at all. With ``rank_identities``, the first rank counts
    an identity once. Ties follow the gallery's order.
    """
    # Without cameras, no gallery image shares a query's.
    own, theirs = cameras or (np.zeros_like(query_ids), np.ones_like(gallery_ids))

    def score(block: slice) -> np.ndarray:
        rows = distances(block)
        for queries, images in hidden:
            rows[np.ix_(queries[block], images)] = np.inf
        scores = _score(rows, query_ids[block], own[block], gallery_ids, theirs, rank_identities)
        return scores[scores[:, 0] > 0]

    parts = map_blocks(score, len(query_ids), block_rows(len(gallery_ids)), 'Ranking')
    return QueryScores(*np.concatenate(parts).T)


@numba.njit(cache=True, nogil=True)
def _score(
    distances: np.ndarray,
    query_ids: np.ndarray,
    query_cameras: np.ndarray,
    ids: np.ndarray,
    cameras: np.ndarray,
    rank_identities: bool,
) -> np.ndarray:
    """A row of :class:`QueryScores` for each query, or of zeros if it has no match."""
    scores = np.zeros((len(distances), 3))
    for query, row in enumerate(distances):
        identity = query_ids[query]
        own = np.flatnonzero(ids == identity)
        matches = own[(cameras[own] != query_cameras[query]) & (row[own] < np.inf)]
        if not len(matches):
            continue
        matches = matches[np.argsort(row[matches], kind='mergesort')]
        bounds = row[matches]
        # Each rival is counted before the first match that it beats, so the row needs no sort.
        rivals = np.zeros(len(matches) + 1, np.int64)
        leaders = [identity]
        for image, distance in enumerate(row):
            if distance <= bounds[-1] and ids[image] != identity:
                place = _first_beaten(distance, image, bounds, matches)
                rivals[place] += 1
                if rank_identities and place == 0:
                    leaders.append(ids[image])
        rank, precision, total = 0, 0.0, 0.0
        for hit in range(len(matches)):
            rank += rivals[hit] + 1
            precision = (hit + 1) / rank
            total += precision
        scores[query, 0] = len(set(leaders)) if rank_identities else rivals[0] + 1
        scores[query, 1], scores[query, 2] = total / len(matches), precision
    return scores


@numba.njit(inline='always')
def _first_beaten(distance: float, image: int, bounds: np.ndarray, matches: np.ndarray) -> int:
    # A bisection without branches, which the processor could not predict.
    place, span = 0, len(bounds)
    while span > 1:
        half = span // 2
        place += half * (bounds[place + half - 1] < distance)
        span -= half
    while place < len(bounds) and bounds[place] == distance and matches[place] < image:
        place += 1
    return place
