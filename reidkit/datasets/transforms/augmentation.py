"""Random draws for a batch, and the chain of transforms that uses them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from torch import Tensor

from reidkit.errors import ReidkitError


class BatchRandom:
    """Draws for the whole global batch and returns the rows in ``share``.

    A sample's augmentation therefore depends on its place in the batch, not on which process
    holds it.
    """

    def __init__(self, rng: np.random.Generator, batch_size: int, share: slice = slice(None)):
        self._rng, self._batch_size, self._share = rng, batch_size, share

    def uniform(self, low: float = 0.0, high: float = 1.0, each: Sequence[int] = ()) -> np.ndarray:
        """For every sample, an array of shape ``each``."""
        return self._rng.uniform(low, high, (self._batch_size, *each))[self._share]

    def chance(self, probability: float) -> np.ndarray:
        return self.uniform() < probability

    def up_to(self, highest: int | np.ndarray) -> np.ndarray:
        """For every sample, an integer from 0 to ``highest`` inclusive."""
        return (self.uniform() * (highest + 1)).astype(np.int64)

    def in_view(self, view: int, views: int) -> np.ndarray:
        """Whether each sample lies in the ``view``-th of the batch's equal parts, from 1."""
        return np.arange(self._batch_size)[self._share] * views // self._batch_size == view - 1


Transform = Callable[[Tensor, BatchRandom], Tensor]


class OnOneView:
    """Applies ``transform`` to one of the ``views`` that a sampler puts in each batch."""

    def __init__(self, transform: Transform, view: int, views: int) -> None:
        if view not in range(1, views + 1):
            raise ReidkitError(
                f"{type(transform).__name__} has view={view!r}, but the sampler's `views` is "
                f'{views}. Views count from 1.'
            )
        self._transform, self._view, self._views = transform, view, views
        self.after_normalisation = getattr(transform, 'after_normalisation', False)

    def __call__(self, images: Tensor, random: BatchRandom) -> Tensor:
        chosen = beside(images, random.in_view(self._view, self._views)).view(-1, 1, 1, 1)
        return torch.where(chosen, self._transform(images.clone(), random), images)


class Augmentation:
    """Applies transforms in order, on the side of ``normalise`` that each asks for."""

    def __init__(self, transforms: Iterable[Transform]) -> None:
        self._before: list[Transform] = []
        self._after: list[Transform] = []
        for transform in transforms:
            if isinstance(transform, BaseTransform):
                raise ReidkitError(
                    f"mmcv's {type(transform).__name__} works on one image, not on a batch. "
                    '`reidkit list` shows the transforms that do.'
                )
            late = getattr(transform, 'after_normalisation', False)
            (self._after if late else self._before).append(transform)

    def __call__(
        self, images: Tensor, random: BatchRandom, normalise: Callable[[Tensor], Tensor]
    ) -> Tensor:
        for transform in self._before:
            images = transform(images, random)
        images = normalise(images)
        for transform in self._after:
            images = transform(images, random)
        return images


def beside(images: Tensor, values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).to(images.device, non_blocking=True)
