"""What every dataset provides: lists of images, and the trials that score a model."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Image files with an identity (any name), a camera and a modality each, where known."""

    paths: list[str]
    ids: np.ndarray | None = None
    cameras: np.ndarray | None = None
    modalities: np.ndarray | None = None  # 'visible' or 'infrared'

    def __len__(self) -> int:
        return len(self.paths)

    def select(self, indices: np.ndarray) -> 'ImageSet':
        columns = (None if it is None else it[indices] for it in self._columns())
        return ImageSet([self.paths[index] for index in indices], *columns)

    def __add__(self, other: 'ImageSet') -> 'ImageSet':
        columns = (
            None if ours is None or theirs is None else np.concatenate([ours, theirs])
            for ours, theirs in zip(self._columns(), other._columns(), strict=True)
        )
        return ImageSet(self.paths + other.paths, *columns)

    def _columns(self) -> tuple[np.ndarray | None, ...]:
        return self.ids, self.cameras, self.modalities

    def counts(self) -> dict[str, int]:
        known = {'identities': self.ids, 'cameras': self.cameras}
        distinct = {key: len(np.unique(of)) for key, of in known.items() if of is not None}
        return {'images': len(self), **distinct}


Images = ImageSet | str | os.PathLike | Iterable[str | os.PathLike]
"""Image files or folders of them, with or without what is known about them."""


class Trial(NamedTuple):
    """One retrieval task, as indices into the test images."""

    query: np.ndarray
    gallery: np.ndarray

    def swapped(self) -> 'Trial':
        return Trial(self.gallery, self.query)


@dataclass(frozen=True, eq=False)
class TestSet:
    """Test images and, by protocol name, the trials whose scores are averaged.

    ``rules`` are further keyword arguments of :func:`reidkit.evaluate`.
    """

    __test__ = False  # not a pytest class

    images: ImageSet
    protocols: dict[str, list[Trial]]
    rules: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_splits(cls, query: ImageSet, gallery: ImageSet) -> 'TestSet':
        """The standard protocol: every query against the whole gallery, once."""
        images = query + gallery
        trial = Trial(np.arange(len(query)), np.arange(len(query), len(images)))
        return cls(images, {'standard': [trial]})

    @classmethod
    def among(cls, images: ImageSet) -> 'TestSet':
        """Every image against all the others."""
        everything = np.arange(len(images))
        return cls(images, {'standard': [Trial(everything, everything)]})


class ReIDDataset:
    """Base of the classes in ``DATASETS``. Each takes ``data_root`` as a keyword argument."""

    #: The values of its ``split`` setting, if one split's test identities train in another.
    exclusive_splits: Sequence[int] = ()

    def train_set(self) -> ImageSet:
        raise NotImplementedError

    def test_set(self) -> TestSet:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Plain data that identifies this copy of the dataset in a result's provenance."""
        return {'name': type(self).__name__}
