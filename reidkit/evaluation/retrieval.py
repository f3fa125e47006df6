"""The standard re-identification scores: mAP, mINP and CMC."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from reidkit import ops
from reidkit.errors import ReidkitError
from reidkit.settings import check_keys

from .names import number_names, require_valid_query

CMC_RANKS = (1, 5, 10)


def evaluate(
    query_features: Any,
    gallery_features: Any,
    query_ids: Any,
    gallery_ids: Any,
    query_cameras: Any = None,
    gallery_cameras: Any = None,
    rerank: bool | Mapping[str, Any] = False,
    *,
    hidden_cameras: Mapping[Any, Any] | None = None,
    rank_identities: bool = False,
) -> dict[str, Any]:
    """Rank the gallery for each query by cosine distance, and score the result.

    Features are (N, D) arrays or tensors of any length; identities and cameras are any names.
    With cameras, gallery images that share a query's identity and camera are left out.
    ``rerank`` is True, or a dict with any of ``k1``, ``k2``, ``mix`` and ``exponent``.
    ``hidden_cameras`` maps a query's camera to one whose images are all left out for it. With
    ``rank_identities``, rank-k counts the distinct identities up to the first match.

    Returns:
        ``mAP``, ``mINP``, ``rank1``, ``rank5`` and ``rank10`` in percent, averaged over the
        ``valid_queries``. The ``skipped_queries`` have no match in the gallery.
    """
    reranking = parse_rerank(rerank)
    query, gallery = _unit_features(query_features, gallery_features)
    sizes = len(query), len(gallery)
    ids = number_names('ids', query_ids, gallery_ids, sizes)
    if (query_cameras is None) != (gallery_cameras is None):
        raise ReidkitError('Pass both query_cameras and gallery_cameras, or neither.')
    if hidden_cameras and query_cameras is None:
        raise ReidkitError('hidden_cameras needs query_cameras and gallery_cameras.')
    cameras, hidden = None, []
    if query_cameras is not None:
        cameras = number_names('cameras', query_cameras, gallery_cameras, sizes)
        hidden = [
            (ops.to_numpy(query_cameras) == own, ops.to_numpy(gallery_cameras) == other)
            for own, other in (hidden_cameras or {}).items()
        ]
    require_valid_query(ids, cameras, 'leave out query_cameras and gallery_cameras')

    def cosine(block: slice) -> np.ndarray:
        return ops.cosine_distances(query[block], gallery)

    distances = reranking.distances(query, gallery) if reranking else cosine
    scores = ops.score_queries(distances, *ids, cameras, hidden, rank_identities)
    if not len(scores.first_rank):
        raise ReidkitError('No query has a valid match: all are on cameras hidden from it.')
    shares = {
        'mAP': scores.average_precision,
        'mINP': scores.inverse_negative_penalty,
        **{f'rank{rank}': scores.first_rank <= rank for rank in CMC_RANKS},
    }
    return {
        **{name: 100 * float(share.mean()) for name, share in shares.items()},
        'valid_queries': len(scores.first_rank),
        'skipped_queries': len(query) - len(scores.first_rank),
    }


def parse_rerank(rerank: Any) -> ops.Reranking | None:
    if isinstance(rerank, bool | np.bool_):
        return ops.Reranking() if rerank else None
    if not isinstance(rerank, Mapping):
        raise ReidkitError(f'rerank must be True, False or a dict of settings, not {rerank!r}.')
    check_keys(rerank, [field.name for field in fields(ops.Reranking)], 'rerank')
    with ops.InputError.raised_as(ReidkitError, 'rerank: '):
        return ops.Reranking(**rerank)


def _unit_features(query: Any, gallery: Any) -> tuple[ops.Features, ops.Features]:
    with ops.InputError.raised_as(ReidkitError):
        query = ops.unit_rows(query, 'query_features')
        gallery = ops.unit_rows(gallery, 'gallery_features')
    if query.shape[1] != gallery.shape[1]:
        raise ReidkitError(
            f'query_features have {query.shape[1]} dimensions, but gallery_features have '
            f'{gallery.shape[1]}. Both must come from the same model.'
        )
    return ops.on_one_device(query, gallery)
