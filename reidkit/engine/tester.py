"""The test set and the metric that a run is scored with."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reidkit.datasets import ImageLoader, ImageStore
from reidkit.errors import ReidkitError, some_of
from reidkit.models import Encoder
from reidkit.ops.blocks import share_blocks
from reidkit.registry import DATASETS, METRICS

Scores = dict[str, dict[str, Any]]
SCORE_NAMES = ('mAP', 'mINP', 'rank1', 'rank5', 'rank10')


class Tester:
    """Whatever would stop the scoring is found on construction, before any training.

    Args:
        interval: Also score after every this many epochs. Such scores steer nothing.
    """

    __test__ = False  # not a pytest class
    store: ImageStore

    def __init__(
        self, data_root: str, dataset: dict, metric: dict, interval: int | None = None
    ) -> None:
        self.interval = interval
        self.metric = METRICS.build(metric)
        self.dataset = DATASETS.build(dataset, default_args=dict(data_root=data_root))
        self.test_set = self.dataset.test_set()
        self.metric.check(self.test_set)

    def open(self, encoder: Encoder, max_gb: float) -> None:
        if encoder.needs_modality and self.test_set.images.modalities is None:
            raise ReidkitError(
                'The encoder has a stem for each modality, but test.dataset does not say which '
                'its images are. Test on a visible-infrared dataset.'
            )
        self.store = ImageStore(self.test_set.images.paths, ImageLoader(encoder.input_size), max_gb)
        if self.store.unreadable:
            raise ReidkitError(
                f'{len(self.store.unreadable)} test file(s) cannot be read, and skipping them '
                f'would change the score. Restore them: {some_of(self.store.unreadable)}'
            )

    def score(self, features: np.ndarray) -> Scores:
        with share_blocks():
            return self.metric(features, self.test_set)

    def describe(self) -> dict[str, Any]:
        return {**self.dataset.describe(), **self.test_set.images.counts()}


def headline(scores: Scores) -> dict[str, Any]:
    """The first protocol's scores, if there is one."""
    return {name: first[name] for first in list(scores.values())[:1] for name in SCORE_NAMES}


def score_table(scores: Mapping[str, Mapping[str, Any]]) -> str:
    width = max(map(len, ['protocol', *scores]))
    lines = ['protocol'.ljust(width) + ''.join(f'{name:>8}' for name in SCORE_NAMES)]
    for protocol, row in scores.items():
        line = protocol.ljust(width) + ''.join(f'{row[name]:8.1f}' for name in SCORE_NAMES)
        if row.get('skipped_queries'):
            line += f'  ({row["skipped_queries"]} queries without a match left out)'
        lines.append(line)
    return '\n'.join(lines)
