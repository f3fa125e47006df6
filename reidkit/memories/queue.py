"""CCL's queue of past keys."""

import torch
from torch import Tensor, nn

from reidkit.errors import require_whole
from reidkit.registry import MEMORIES
from reidkit.structures import LabelRecord


@MEMORIES.register_module()
class QueueMemory(nn.Module):
    """The last ``size`` features of the teacher, with their labels, oldest first."""

    stores = 'teacher_unit'
    keys: Tensor
    labels: Tensor

    def __init__(self, size: int = 1024) -> None:
        super().__init__()
        require_whole(self, 1, size=size)
        self.size = size
        self.register_buffer('keys', torch.empty(0, 0))
        self.register_buffer('labels', torch.empty(0, dtype=torch.long))

    def rebuild(self, record: LabelRecord) -> None:
        """Empty the queue, because the same label numbers now mean other clusters."""
        self.keys = self.keys.new_empty(0, record.required_features().shape[1])
        self.labels = self.labels.new_empty(0)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The cosine similarities to the queued keys, and those keys' labels."""
        return features @ self.keys.T, self.labels

    @torch.no_grad()
    def update(self, features: Tensor, labels: Tensor, indices: Tensor | None = None) -> None:
        labels = labels.to(features.device, non_blocking=True)
        self.keys = torch.cat([self.keys, features.nan_to_num(0, 0, 0)])[-self.size :]
        self.labels = torch.cat([self.labels, labels])[-self.size :]
