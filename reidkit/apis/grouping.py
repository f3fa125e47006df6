"""Sort a folder's images into identities."""

from typing import NamedTuple

import numpy as np

from reidkit import ops
from reidkit.apis.embedder import Embedder
from reidkit.clusterers import JaccardDBSCAN
from reidkit.datasets.base import Images, ImageSet
from reidkit.datasets.folder import listed, originals
from reidkit.errors import ReidkitError

_PREVIEWED = (0.3, 0.4, 0.5, 0.6, 0.7)
EXACT_UP_TO = 100_000


class Grouping(NamedTuple):
    """A cluster number for each path, or -1 for an image that joins none.

    ``preview`` has the labels at ``eps`` and at several other radii.
    """

    paths: list[str]
    labels: np.ndarray
    eps: float
    preview: dict[float, np.ndarray]


def cluster(embedder: Embedder, images: Images, eps: float | None = None) -> Grouping:
    """Group the readable ``images``, at a radius chosen from the data unless ``eps`` is given."""
    if eps is not None:
        with ops.InputError.raised_as(ReidkitError):
            ops.require_number('eps', eps, 0, ops.NEAR)
    images = listed(images)
    # Exact copies share a label, but must not make a cluster by themselves.
    first = originals(images.paths)
    distinct, features = embedder.readable(images.select(np.unique(first)))
    grouping = group_features(distinct, features, eps)
    row_of = {path: row for row, path in enumerate(distinct.paths)}
    rows = {
        path: row_of[images.paths[original]]
        for path, original in zip(images.paths, first, strict=True)
        if images.paths[original] in row_of
    }
    preview = {radius: it[list(rows.values())] for radius, it in grouping.preview.items()}
    return Grouping(list(rows), preview[grouping.eps], grouping.eps, preview)


def group_features(images: ImageSet, features: np.ndarray, eps: float | None = None) -> Grouping:
    clusterer = JaccardDBSCAN(
        'auto', eps='auto', backend=backend_for(len(images)), centre_cameras=True
    )
    with ops.InputError.raised_as(ReidkitError):
        pairs, automatic = clusterer.graph(ops.unit_rows(features), images.cameras)
    eps = eps or automatic
    preview = {
        it: ops.dbscan(pairs, it, clusterer.min_samples) for it in sorted({*_PREVIEWED, eps})
    }
    return Grouping(images.paths, preview[eps], eps, preview)


def backend_for(count: int) -> str:
    return 'exact' if count <= EXACT_UP_TO else 'approximate'
