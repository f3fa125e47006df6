"""One stream's part of SpCL's hybrid memory."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from reidkit.errors import require_positive, require_within
from reidkit.memories.momentum import earlier_repeats, move_in_turn
from reidkit.registry import MEMORIES
from reidkit.structures import LabelRecord


@MEMORIES.register_module()
class HybridMemory(nn.Module):
    """Unit-length rows that are filled once and then only follow the features trained on.

    Args:
        temperature: Divides the similarities.
        momentum: The share of the old row that an update keeps.

    Attributes:
        per_image: A row for each image, and a class's prototype is the plain mean of its images'.
            Otherwise a row for each class, which is its prototype. The model sets this.
    """

    rows: Tensor
    means: Tensor
    sizes: Tensor

    def __init__(self, temperature: float = 0.05, momentum: float = 0.2) -> None:
        super().__init__()
        require_positive(self, temperature=temperature)
        require_within(self, 0, 1, momentum=momentum)
        self.temperature, self.momentum, self.per_image = temperature, momentum, True
        self.register_buffer('rows', torch.empty(0, 0))
        self.register_buffer('means', torch.empty(0, 0), persistent=False)
        self.register_buffer('sizes', torch.empty(0), persistent=False)

    def rebuild(self, record: LabelRecord) -> None:
        if not self.rows.numel():
            first = record.required_features() if self.per_image else record.class_centres()
            self.rows = torch.tensor(first).to(self.rows)
        if self.per_image:
            sums = replace(record, features=self.rows.cpu().numpy()).class_sums()
            self.sizes = torch.from_numpy(np.bincount(record.labels[record.labels >= 0])).to(
                self.rows
            )
            self.means = torch.from_numpy(sums).to(self.rows) / self.sizes[:, None]

    def forward(self, features: Tensor) -> Tensor:
        return features @ (self.means if self.per_image else self.rows).T / self.temperature

    @torch.no_grad()
    def update(self, features: Tensor, labels: Tensor, indices: Tensor) -> None:
        if not self.per_image:
            move_in_turn(self.rows, labels, features, self.momentum)
            return
        distinct = torch.from_numpy(earlier_repeats(indices) == 0)
        images, classes = (
            it.cpu()[distinct].to(features.device, non_blocking=True) for it in (indices, labels)
        )
        before = self.rows[images]
        move_in_turn(self.rows, indices, features, self.momentum)
        # Shifting the few means that changed spares a pass over all the rows at every step.
        shifts = (classes[:, None] == classes).to(before) @ (self.rows[images] - before)
        self.means[classes] = self.means[classes] + shifts / self.sizes[classes, None]
