"""Neighbour lists with faiss: exact on a CPU or a GPU, and approximate for very large sets."""

import math
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from .blocks import from_every_process, map_blocks
from .checks import InputError
from .top_k import TopK

APPROXIMATE_FROM = 20_000  # images; on fewer, an exact search is as fast
_CELLS_VISITED = 48
_QUERIES_AT_ONCE = 4096
_TITLE = 'Finding neighbours'


def flat_search(features: np.ndarray, k: int) -> np.ndarray:
    return _search(features, features, k, _TITLE)


def approximate_search(features: np.ndarray, k: int) -> np.ndarray:
    """Compare an image with those in the k-means cells around it. Time grows as N to the 1.5.

    faiss's own inverted file does so a query at a time. A cell at a time, it is a matrix product
    that is ten times as fast, and that serves the cell's members as well as its visitors.
    """
    count, cells = len(features), round(2 * math.sqrt(len(features)))
    kmeans = _faiss().Kmeans(
        features.shape[1],
        cells,
        niter=10,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=64,
    )
    kmeans.train(features)
    centres = from_every_process(kmeans.centroids)[0]  # rounding may have given each its own
    visited = _search(features, centres, min(_CELLS_VISITED, cells), 'Finding cells')
    members, visitors = (_by_cell(it, cells) for it in (visited[:, :1], visited))
    best = TopK(count, k)

    def search(cell: slice) -> None:
        columns, guests = members[cell.start], visitors[cell.start]
        own = features[columns]
        # A cell full of duplicates may be huge, and its tiles must not be.
        for rows in np.array_split(guests, len(guests) * len(columns) // 2**21 + 1):
            best.add_tile(features[rows] @ own.T, rows, columns)

    map_blocks(search, cells, 1, _TITLE)
    lists = best.lists()
    # The cells around an outlier may hold fewer than k images.
    if len(short := np.flatnonzero(lists[:, -1] < 0)):
        lists[short] = _search(features[short], features, k, _TITLE)
    return lists


def _by_cell(visited: np.ndarray, cells: int) -> list[np.ndarray]:
    starts = np.arange(0, visited.size + 1, visited.shape[1], dtype=np.int32)
    marks = np.ones(visited.size, np.bool_), visited.ravel(), starts
    inverted = csr_array(marks, (len(visited), cells)).tocsc()
    return np.split(inverted.indices, inverted.indptr[1:-1])


def _search(queries: np.ndarray, among: np.ndarray, k: int, title: str) -> np.ndarray:
    # The inner-product index ranks alike, but breaks ties towards the higher index.
    faiss = _faiss()
    index = faiss.IndexFlatL2(among.shape[1])
    if faiss.get_num_gpus() and torch.cuda.is_available():  # faiss-gpu is installed
        index = faiss.index_cpu_to_gpus_list(index, gpus=[torch.cuda.current_device()])
    index.add(among)

    def search(block: slice) -> np.ndarray:
        return index.search(queries[block], int(k))[1].astype(np.int32)

    return np.concatenate(map_blocks(search, len(queries), _QUERIES_AT_ONCE, title))


def _faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise InputError("Install faiss-cpu to use this backend, or set it to 'exact'.") from None
    return faiss
