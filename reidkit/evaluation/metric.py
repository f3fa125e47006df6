"""Score a dataset's test images under each of its protocols."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from reidkit.datasets.base import TestSet, Trial
from reidkit.errors import ReidkitError
from reidkit.registry import METRICS

from .names import number_names, require_valid_query
from .retrieval import evaluate, parse_rerank


@METRICS.register_module()
class RetrievalMetric:
    """:func:`evaluate` on every trial of a test set, averaged by protocol.

    Args:
        rerank: True, or a dict with any of ``k1``, ``k2``, ``mix`` and ``exponent``.
        use_cameras: Leave out the gallery images that share a query's identity and camera.
    """

    def __init__(self, rerank: bool | Mapping[str, Any] = False, use_cameras: bool = True) -> None:
        parse_rerank(rerank)  # a bad setting should not wait for the end of training
        if not isinstance(use_cameras, bool):
            raise ReidkitError(f'use_cameras must be True or False, not {use_cameras!r}.')
        self.rerank = rerank
        self.use_cameras = use_cameras

    def check(self, test_set: TestSet) -> None:
        """Raise, before any training, if some trial could not be scored."""
        if test_set.rules.get('hidden_cameras') and not self.use_cameras:
            raise ReidkitError("This dataset's protocol needs test.metric.use_cameras=True.")
        for protocol, trials in test_set.protocols.items():
            if not trials:
                raise ReidkitError(f"The protocol '{protocol}' has no trials to score.")
            for trial in trials:
                sizes = len(trial.query), len(trial.gallery)
                ids, cameras = self._names(test_set, trial)
                require_valid_query(
                    number_names('ids', ids[0], ids[1], sizes),
                    number_names('cameras', cameras[0], cameras[1], sizes) if cameras else None,
                    'set test.metric.use_cameras=False',
                )

    def __call__(self, features: Any, test_set: TestSet) -> dict[str, dict[str, Any]]:
        """Scores by protocol name. ``features`` has a row for each of ``test_set.images``."""
        if len(features) != len(test_set.images):
            raise ReidkitError(
                f'There are {len(features)} features for {len(test_set.images)} test images.'
            )
        self.check(test_set)
        return {
            protocol: _average([self._score(features, test_set, trial) for trial in trials])
            for protocol, trials in test_set.protocols.items()
        }

    def _names(self, test_set: TestSet, trial: Trial) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The query's and the gallery's identities, and their cameras if these count."""
        ids, cameras = test_set.images.ids, test_set.images.cameras
        if ids is None:
            raise ReidkitError('The test images have no identities, so they cannot be scored.')
        if cameras is not None and self.use_cameras:
            return [ids[side] for side in trial], [cameras[side] for side in trial]
        if not np.array_equal(*trial):
            return [ids[side] for side in trial], []
        if len(np.unique(ids[trial.query])) == len(trial.query):
            raise ReidkitError('No identity has two test images, so there is nothing to find.')
        # As a camera of its own, an image cannot find itself.
        return [ids[side] for side in trial], list(trial)

    def _score(self, features: Any, test_set: TestSet, trial: Trial) -> dict[str, Any]:
        ids, cameras = self._names(test_set, trial)
        query, gallery = features[trial.query], features[trial.gallery]
        query_cameras, gallery_cameras = cameras or (None, None)
        names = ids[0], ids[1], query_cameras, gallery_cameras
        return evaluate(query, gallery, *names, self.rerank, **test_set.rules)


def _average(trials: list[dict[str, Any]]) -> dict[str, Any]:
    means = {name: fmean(scores[name] for scores in trials) for name in trials[0]}
    # Counts stay whole, rounded so that a query skipped in a single trial still shows.
    return means | {
        'valid_queries': math.floor(means['valid_queries']),
        'skipped_queries': math.ceil(means['skipped_queries']),
    }
