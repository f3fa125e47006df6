"""Augmentation of whole batches on the device.

A transform is called with float images of shape (N, 3, H, W) and a :class:`BatchRandom`. Pixels
lie in [0, 1], unless the transform sets ``after_normalisation``.
"""

from .augmentation import Augmentation, BatchRandom, OnOneView
from .colour import RandomChannelCopy, RandomColourJitter, RandomLighting
from .geometry import RandomCrop, RandomErasing, RandomFlip, RandomRotation

__all__ = [
    'Augmentation',
    'BatchRandom',
    'OnOneView',
    'RandomChannelCopy',
    'RandomColourJitter',
    'RandomCrop',
    'RandomErasing',
    'RandomFlip',
    'RandomLighting',
    'RandomRotation',
]
