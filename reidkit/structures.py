"""The records that pass between the loop, hooks and components."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch.nn.functional as F
from scipy.sparse import coo_array
from torch import Tensor

from reidkit.errors import ReidkitError, require_choice

MODALITIES = VISIBLE, INFRARED = 'visible', 'infrared'


def require_modality(name: object) -> None:
    require_choice('modality', name, MODALITIES)


@dataclass
class LabelRecord:
    """One stream's labels for this epoch, one entry per image. Hooks may replace ``labels``."""

    labels: np.ndarray
    """Integers; a negative one marks an outlier, which is not trained on."""
    features: np.ndarray | None = None
    """Unit-length float32 rows, or None for a labelled stream that has no use for them."""
    cameras: np.ndarray | None = None
    """Integers from 0, or None if the dataset has no cameras."""

    @property
    def num_classes(self) -> int:
        return int(self.labels.max()) + 1

    def required_features(self) -> np.ndarray:
        if self.features is None:
            raise ReidkitError(
                'This model needs features: add a PseudoLabelRefreshHook to `hooks`.'
            )
        return self.features

    def class_sums(self) -> np.ndarray:
        members = np.flatnonzero(self.labels >= 0)
        membership = coo_array(
            (np.ones(len(members), np.float32), (self.labels[members], members)),
            shape=(self.num_classes, len(self.labels)),
        )
        return membership @ self.required_features()

    def class_centres(self) -> np.ndarray:
        """The unit-length mean feature of each class."""
        sums = self.class_sums()
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-12)


class Batch(NamedTuple):
    """One step's samples from one stream.

    ``images`` is this process's share, on the device. The other fields describe the global batch
    and stay on the host, where reading them does not make the device wait.
    """

    images: Tensor
    indices: Tensor
    labels: Tensor
    cameras: Tensor | None = None
    weight: float = 1.0
    twin: 'Batch | None' = None
    modality: str | None = None


class Embedding(NamedTuple):
    """An encoder's float32 features before and after its neck."""

    pooled: Tensor
    neck: Tensor

    @property
    def unit(self) -> Tensor:
        return F.normalize(self.neck)
