"""Cluster-wise contrastive learning with Fourier augmentation (Isobe et al., ICCV 2021)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from reidkit.errors import ReidkitError, require_within
from reidkit.models.layers import FourierHead
from reidkit.models.mean_teacher import MeanTeacherModel
from reidkit.models.reid_model import Extractor, LossTerm, Outputs
from reidkit.registry import MODELS
from reidkit.structures import Embedding, LabelRecord


@MODELS.register_module()
class CCLModel(MeanTeacherModel):
    """Adds the target's 'fourier' logits, and the paper's mix of the target's losses.

    Args:
        delta: Scales the target's losses on the memory.
        gamma: Scales its spatial losses, and ``1 - gamma`` those on 'fourier'.
        fft: False puts a linear layer and a ReLU in the Fourier transform's place.
    """

    OUTPUTS = (*MeanTeacherModel.OUTPUTS, 'fourier')

    def __init__(
        self, delta: float = 0.1, gamma: float = 0.7, fft: bool = True, **settings: Any
    ) -> None:
        require_within(self, 0, math.inf, delta=delta)
        require_within(self, 0, 1, gamma=gamma)
        self.delta, self.gamma, self.fft = delta, gamma, fft
        self._pooled: np.ndarray | None = None  # from the refresh until the rebuild
        super().__init__(**settings)

    def add_heads(self) -> None:
        if self.streams_using('fourier') not in ([], [self.target]):
            raise ReidkitError(f"A loss on 'fourier' needs stream='{self.target}'.")
        classes = self.streams[self.target] or 0
        self.fourier = FourierHead(self.encoder.dim, classes, self.encoder.bn_group_size, self.fft)

    def teacher_features(self, stream: str, extract: Extractor) -> np.ndarray:
        both = extract(self.teacher, lambda it: torch.cat([it.unit, it.pooled], 1))
        unit, self._pooled = np.hsplit(both, 2)
        return unit

    def rebuild(self, stream: str, record: LabelRecord) -> list[nn.Parameter]:
        stale = super().rebuild(stream, record)
        if stream == self.target and self.streams[stream] is None:
            self.fourier.rebuild(replace(record, features=self._pooled))
            stale += self.fourier.classifier.parameters()
            self._pooled = None
        return stale

    def heads(self, stream: str, embedding: Embedding) -> Outputs:
        outputs = super().heads(stream, embedding)
        if stream == self.target:
            outputs['fourier'] = self.fourier(embedding.pooled)
        return outputs

    def weigh(self, stream: str, term: LossTerm) -> float:
        if stream != self.target:
            return term.weight
        if 'memory' in term.on:
            return term.weight * self.delta
        return term.weight * (1 - self.gamma if 'fourier' in term.on else self.gamma)
