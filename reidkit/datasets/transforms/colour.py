"""Transforms that change colours."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from reidkit.errors import require_within
from reidkit.registry import TRANSFORMS

from .augmentation import BatchRandom, beside

_LUMA = np.array([0.2989, 0.587, 0.114], np.float32)


@TRANSFORMS.register_module()
@dataclass
class RandomLighting:
    """Scales each image by 1 ± ``brightness`` and each of its channels by 1 ± ``cast``."""

    brightness: float = 0.2
    cast: float = 0.1

    def __post_init__(self) -> None:
        require_within(self, 0, 1, brightness=self.brightness, cast=self.cast)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        gain = random.uniform(1 - self.brightness, 1 + self.brightness, each=(1, 1, 1))
        gain = gain * random.uniform(1 - self.cast, 1 + self.cast, each=(3, 1, 1))
        return (images * beside(images, gain.astype(np.float32))).clamp_(0, 1)


@TRANSFORMS.register_module()
@dataclass
class RandomColourJitter:
    """Scales brightness, contrast and saturation by 1 ± their settings, then turns the hue."""

    brightness: float = 0.5
    contrast: float = 0.5
    saturation: float = 0.5
    hue: float = 0.5

    def __post_init__(self) -> None:
        require_within(self, 0, 1, **vars(self))
        require_within(self, 0, 0.5, hue=self.hue)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        def draw(spread: float) -> Tensor:
            return beside(images, random.uniform(-spread, spread, (1, 1, 1)).astype(np.float32))

        def push_from(anchor: Tensor | float, spread: float) -> Tensor:
            return (images + draw(spread) * (images - anchor)).clamp_(0, 1)

        images = push_from(0, self.brightness)
        images = push_from(_grey(images).mean((2, 3), keepdim=True), self.contrast)
        images = push_from(_grey(images), self.saturation)
        return _turn_hue(images, draw(self.hue))


@TRANSFORMS.register_module()
@dataclass
class RandomChannelCopy:
    """ADCA's channel augmentation: one channel, or with chance ``grey`` their mix, fills all."""

    probability: float = 1.0
    grey: float = 0.0

    after_normalisation = True

    def __post_init__(self) -> None:
        require_within(self, 0, 1, probability=self.probability, grey=self.grey)
        require_within(self, 0, 1, **{'probability + grey': round(self.probability + self.grey, 9)})

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        roll = random.uniform()
        copied = np.eye(3, dtype=np.float32)[random.up_to(2)]
        mix = np.where(roll[:, None] < self.probability, copied, _LUMA)
        mixed = (images * beside(images, mix).view(-1, 3, 1, 1)).sum(1, keepdim=True)
        changed = beside(images, roll < self.probability + self.grey)
        return torch.where(changed.view(-1, 1, 1, 1), mixed, images)


def _grey(images: Tensor) -> Tensor:
    return (images * beside(images, _LUMA).view(3, 1, 1)).sum(1, keepdim=True)


def _turn_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Through HSV and back, with the hue in sixths of a turn."""
    red, green, blue = images.split(1, 1)
    value = red.maximum(green).maximum(blue)
    chroma = value - red.minimum(green).minimum(blue)
    off_red = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(value == red, green - blue, off_red) / chroma.clamp(min=1e-8) + 6 * turns
    sector = torch.cat([hue + 5, hue + 3, hue + 1], 1) % 6
    return value - chroma * sector.minimum(4 - sector).clamp(0, 1)
