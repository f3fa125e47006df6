"""PGM's loss against the other modality's memory."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from reidkit.registry import LOSSES


@LOSSES.register_module()
class CrossModalLoss(nn.Module):
    """Cross-entropy of unit-length features against another stream's memory.

    It is 0 until :meth:`aim` is called, which ``ProgressiveMatchingHook`` does.
    """

    def __init__(self) -> None:
        super().__init__()
        # In a tuple, the memory does not become a part of this module and of its checkpoints.
        self._target: tuple[Any, Tensor, Tensor] | None = None
        self._features: Tensor | None = None

    def aim(self, memory: Any, matches: Tensor) -> None:
        """``matches`` gives each of this stream's classes its row in ``memory``."""
        self._target = memory, matches, matches.to(memory.rows.device)

    def rest(self) -> None:
        self._target = None

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        if self._target is None:
            return features.new_zeros(())
        memory, _, matches = self._target
        self._features = features.detach()
        return F.cross_entropy(memory(features), matches[labels])

    def update_memory(self, labels: Tensor) -> None:
        """After the backward pass, move the memory towards the features last seen."""
        if self._target is not None:
            memory, matches, _ = self._target
            memory.update(self._features, matches[labels])
