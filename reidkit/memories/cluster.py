"""Cluster Contrast's memory: one row per cluster."""

import torch
from torch import Tensor, nn

from reidkit.errors import require_positive, require_within
from reidkit.memories.momentum import move, move_in_turn
from reidkit.registry import MEMORIES
from reidkit.structures import LabelRecord


@MEMORIES.register_module()
class ClusterMemory(nn.Module):
    """Unit-length cluster centres that follow the features trained on.

    Args:
        temperature: Divides the cosine similarities.
        momentum: The share of the old row that an update keeps.
        hard: Update each cluster once a step, with its least similar member in the batch,
            instead of with every member in turn.
    """

    rows: Tensor

    def __init__(self, temperature: float = 0.05, momentum: float = 0.1, hard: bool = False):
        super().__init__()
        require_positive(self, temperature=temperature)
        require_within(self, 0, 1, momentum=momentum)
        self.temperature, self.momentum, self.hard = temperature, momentum, hard
        self.register_buffer('rows', torch.empty(0, 0))

    def rebuild(self, record: LabelRecord) -> None:
        self.rows = torch.from_numpy(record.class_centres()).to(self.rows)

    def forward(self, features: Tensor) -> Tensor:
        """The logits of unit-length ``features`` against every cluster."""
        return features @ self.rows.T / self.temperature

    @torch.no_grad()
    def update(self, features: Tensor, labels: Tensor, indices: Tensor | None = None) -> None:
        """Call after the backward pass. With ``labels`` on the host, the device never waits."""
        if not self.hard:
            move_in_turn(self.rows, labels, features, self.momentum)
            return
        labels = labels.to(features.device, non_blocking=True)
        similarity = (features * self.rows[labels]).sum(1)
        among_own = torch.where(labels[:, None] == labels, similarity, torch.inf)
        move(self.rows, labels, features[among_own.argmin(1)], self.momentum)
