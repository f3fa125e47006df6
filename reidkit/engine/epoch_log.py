"""The figures of one epoch, for the log and the visualiser."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class EpochLog:
    """Scalars named 'group/name'. Hooks may add their own to ``scalars``."""

    def __init__(self) -> None:
        self.scalars: dict[str, float] = {}

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        key = f'seconds/{phase}'
        self.scalars[key] = self.scalars.get(key, 0.0) + time.perf_counter() - start

    def add_clusters(self, stream: str, labels: np.ndarray, least_size: int = 1) -> None:
        """Classes under ``least_size`` count as outliers."""
        sizes = np.bincount(labels[labels >= 0])
        sizes = sizes[sizes >= least_size]
        self.scalars[f'{stream}/clusters'] = len(sizes)
        self.scalars[f'{stream}/outlier_share'] = (len(labels) - int(sizes.sum())) / len(labels)
        self.scalars[f'{stream}/largest_cluster'] = int(sizes.max(initial=0))

    def settle(self) -> None:
        """Turn the tensors and NumPy numbers that hooks have added into plain ones."""
        self.scalars = {
            name: it.item() if hasattr(it, 'item') else it for name, it in self.scalars.items()
        }

    def __str__(self) -> str:
        groups = defaultdict(list)
        for key, value in self.scalars.items():
            group, _, name = key.rpartition('/')
            groups[group].append(f'{name} {value if isinstance(value, int) else f"{value:.4g}"}')
        seconds_last = sorted(groups.items(), key=lambda item: item[0] == 'seconds')
        return ' | '.join(
            f'{name}: {", ".join(it)}'.removeprefix(': ') for name, it in seconds_last
        )
