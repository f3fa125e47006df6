"""Neighbour lists from faiss, on a GPU if faiss-gpu is installed and finds one."""

import math
from typing import Any

import numpy as np
import torch

from .blocks import from_every_process, map_blocks
from .checks import InputError

APPROXIMATE_FROM = 20_000  # images; on fewer, an exact search is as fast
_CELLS_PROBED = 24
_TRAINING_IMAGES_PER_CELL = 64
_QUERIES_AT_ONCE = 16_384
_TITLE = 'Finding neighbours'


def flat_search(features: np.ndarray, k: int) -> np.ndarray:
    # The inner-product index ranks alike, but breaks ties towards the higher index.
    index = _on_best_device(_faiss().IndexFlatL2(features.shape[1]))
    index.add(features)
    return _search(index, features, k, np.arange(len(features)))


def approximate_search(features: np.ndarray, k: int) -> np.ndarray:
    """Search only the k-means cells around each image. Time grows with N to the power 1.5."""
    count, dim = features.shape
    faiss, cells = _faiss(), round(2 * math.sqrt(count))
    index = faiss.index_factory(dim, f'IVF{cells},Flat', faiss.METRIC_INNER_PRODUCT)
    index.cp.spherical, index.cp.max_points_per_centroid = True, _TRAINING_IMAGES_PER_CELL
    index.nprobe = _CELLS_PROBED
    index = _on_best_device(index)
    index.train(features)
    index.add(features)
    # Queries of one cell visit much the same images, which then stay in the processor's cache.
    order = index.quantizer.search(features, 1)[1][:, 0].argsort(kind='stable')
    # The processes must share one order, and rounding may have given each its own cells.
    lists = _search(index, features, k, from_every_process(order)[0])
    # The cells around an outlier may hold fewer than k images.
    if len(short := np.flatnonzero(lists[:, -1] < 0)):
        lists[short] = faiss.knn(features[short], features, int(k))[1]
    return lists


def _search(index: Any, features: np.ndarray, k: int, order: np.ndarray) -> np.ndarray:
    def search(block: slice) -> np.ndarray:
        return index.search(features[order[block]], int(k))[1].astype(np.int32)

    found = map_blocks(search, len(features), _QUERIES_AT_ONCE, _TITLE)
    return np.concatenate(found)[order.argsort()]


def _on_best_device(index: Any) -> Any:
    faiss = _faiss()
    if faiss.get_num_gpus() and torch.cuda.is_available():
        return faiss.index_cpu_to_gpus_list(index, gpus=[torch.cuda.current_device()])
    return index


def _faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise InputError("Install faiss-cpu to use this backend, or set it to 'exact'.") from None
    return faiss
