"""What every clusterer shares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reidkit.errors import ReidkitError
from reidkit.ops import InputError, to_numpy, unit_rows


class Clusterer:
    """Base of the classes in ``CLUSTERERS``. A subclass overrides :meth:`cluster`."""

    # Shown to the user when too few clusters survive to fill a batch.
    advice: str = "Change the clusterer's settings so that it finds more clusters."
    # Whether `cluster` takes features that are on a GPU as a tensor, instead of a NumPy copy.
    accepts_cuda: bool = False
    # The settings that the last call chose for itself, which go in the epoch's log.
    chosen: Mapping[str, float] = {}

    def __call__(self, features: Any, cameras: Any = None) -> np.ndarray:
        """One integer for each row of an (N, D) array or tensor; -1 marks an outlier."""
        with InputError.raised_as(ReidkitError):
            unit = unit_rows(features)
            if cameras is not None:
                cameras = to_numpy(cameras).copy()
                if cameras.shape != (len(unit),):
                    raise ReidkitError(
                        f'cameras must hold one entry for each of the {len(unit)} features, '
                        f'not have the shape {cameras.shape}.'
                    )
            labels = to_numpy(self.cluster(unit if self.accepts_cuda else to_numpy(unit), cameras))
        if labels.shape != (len(unit),) or labels.dtype.kind not in 'iu':
            raise ReidkitError(
                f'{type(self).__name__}.cluster must return {len(unit)} integers, '
                f'not {labels.dtype} values of shape {labels.shape}.'
            )
        return labels.astype(np.int64)

    def cluster(self, features: Any, cameras: np.ndarray | None) -> np.ndarray:
        """Label ``features``, a finite float32 copy with rows of unit length."""
        raise NotImplementedError

    def check(self, num_images: int, min_clusters: int) -> None:
        """Raise before training if these settings cannot give ``min_clusters`` clusters."""
