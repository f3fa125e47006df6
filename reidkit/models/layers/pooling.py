"""Pooling of features of shape (N, positions, channels)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


class AveragePooling(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean(1)


class GeMPooling(nn.Module):
    """The generalised mean, with a learned exponent."""

    def __init__(self, exponent: float = 3.0) -> None:
        super().__init__()
        self.exponent = nn.Parameter(torch.tensor([exponent]))

    def forward(self, features: Tensor) -> Tensor:
        # exp and log are vectorised, and pow with a tensor exponent is several times slower.
        powers = (features.clamp(min=1e-6).log() * self.exponent).exp()
        return powers.mean(1).pow(1 / self.exponent)


def pool_stripes(pooling: nn.Module, maps: Tensor, stripes: int) -> Tensor:
    """Pool each horizontal stripe of (N, H, W, C) maps. A row on a boundary counts for both."""
    height = maps.shape[1]
    rows = [
        (at * height // stripes, math.ceil((at + 1) * height / stripes)) for at in range(stripes)
    ]
    return torch.cat([pooling(maps[:, top:end].flatten(1, -2)) for top, end in rows], 1)


POOLINGS: dict[str, Callable[[], nn.Module]] = {
    'avg': AveragePooling,
    'gem': GeMPooling,
    'fixed_gem': lambda: GeMPooling().requires_grad_(False),
}
