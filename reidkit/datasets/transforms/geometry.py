"""Transforms that move or hide pixels."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reidkit.errors import require_within
from reidkit.registry import TRANSFORMS

from .augmentation import BatchRandom, beside


@TRANSFORMS.register_module()
@dataclass
class RandomFlip:
    """Mirrors left and right."""

    probability: float = 0.5

    def __post_init__(self) -> None:
        require_within(self, 0, 1, probability=self.probability)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        flipped = beside(images, random.chance(self.probability))
        return torch.where(flipped.view(-1, 1, 1, 1), images.flip(3), images)


@TRANSFORMS.register_module()
@dataclass
class RandomCrop:
    """Pads every side with black, then crops back to the original size."""

    padding: int = 10

    def __post_init__(self) -> None:
        require_within(self, 0, 1000, padding=self.padding)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        count, _, height, width = images.shape
        windows = F.pad(images, [self.padding] * 4).unfold(2, height, 1).unfold(3, width, 1)
        top, left = (beside(images, random.up_to(2 * self.padding)) for _ in range(2))
        return windows[torch.arange(count, device=images.device), :, top, left]


@TRANSFORMS.register_module()
@dataclass
class RandomRotation:
    """Turns by up to ``degrees`` either way, and fills the corners with black."""

    probability: float = 0.5
    degrees: float = 10.0

    def __post_init__(self) -> None:
        require_within(self, 0, 1, probability=self.probability)
        require_within(self, 0, 180, degrees=self.degrees)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        angle = np.radians(random.uniform(-self.degrees, self.degrees)) * random.chance(
            self.probability
        )
        cos, sin, aspect = np.cos(angle), np.sin(angle), images.shape[2] / images.shape[3]
        # The grid's axes both run from -1 to 1, so a true rotation must undo the aspect.
        matrix = np.stack([cos, -sin * aspect, 0 * cos, sin / aspect, cos, 0 * cos], 1)
        matrices = beside(images, matrix.astype(np.float32)).view(-1, 2, 3)
        grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
        return F.grid_sample(images, grid, 'nearest', align_corners=False)


@TRANSFORMS.register_module()
@dataclass
class RandomErasing:
    """Overwrites a rectangle. As in the papers' code, ``fill`` goes into the normalised image."""

    probability: float = 0.5
    area: tuple[float, float] = (0.02, 0.4)
    aspect: tuple[float, float] = (0.3, 1 / 0.3)
    fill: tuple[float, float, float] = (0.485, 0.456, 0.406)

    after_normalisation = True

    def __post_init__(self) -> None:
        require_within(self, 0, 1, probability=self.probability)
        for area, aspect in zip(self.area, self.aspect, strict=True):
            require_within(self, 0, 1, area=area)
            require_within(self, 0.001, 1000, aspect=aspect)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        height, width = images.shape[2:]
        tries = (100,)
        area = random.uniform(*self.area, each=tries) * height * width
        aspect = random.uniform(*self.aspect, each=tries)
        heights, widths = np.sqrt(area * aspect).round(), np.sqrt(area / aspect).round()
        fits = (heights < height) & (widths < width)
        first_fit = np.arange(len(fits)), fits.argmax(1)
        erased = random.chance(self.probability) & fits.any(1)

        rows = beside(images, _span(heights[first_fit] * erased, height, random))
        columns = beside(images, _span(widths[first_fit], width, random))
        fill = beside(images, np.array(self.fill, np.float32)).view(3, 1, 1)
        return torch.where(rows[:, None, :, None] & columns[:, None, None, :], fill, images)


def _span(lengths: np.ndarray, size: int, random: BatchRandom) -> np.ndarray:
    """For every sample, a mask over ``size`` positions with one randomly placed run."""
    offsets = np.arange(size) - random.up_to(size - lengths)[:, None]
    return (offsets >= 0) & (offsets < lengths[:, None])
