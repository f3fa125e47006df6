"""Saved features of one model, to search and to add to."""

import os
import zipfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from reidkit.apis.embedder import Embedder
from reidkit.datasets.base import Images, ImageSet
from reidkit.datasets.loading import ImageSource
from reidkit.errors import ReidkitError
from reidkit.files import atomic_write

_VERSION = 1


class Match(NamedTuple):
    """A gallery image, and its cosine with the query."""

    path: str
    similarity: float


class Gallery:
    """The features that ``embedder`` gives some files. It starts empty.

    Attributes:
        paths: The files' absolute paths.
        features: A float32 row for each.
    """

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.paths = np.empty(0, str)
        self.features = np.empty((0, embedder.encoder.dim), np.float32)
        self._index: Any = None

    def __len__(self) -> int:
        return len(self.paths)

    @classmethod
    def load(cls, path: str | PathLike, embedder: Embedder) -> 'Gallery':
        """Open what :meth:`save` or ``reidkit embed`` wrote with the same model."""
        gallery = cls(embedder)
        try:
            with Path(path).expanduser().open('rb') as file, NpzFile(file) as saved:
                if saved['version'] != _VERSION:
                    raise ReidkitError(f'{path} is from a later reidkit. Upgrade reidkit.')
                if saved['model'] != embedder.fingerprint:
                    raise ReidkitError(
                        f"{path} holds another model's features, which cannot be compared with "
                        "this one's. Use that model, or embed the images again."
                    )
                gallery.paths, gallery.features = saved['paths'], saved['features']
        except ReidkitError:
            raise
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ReidkitError(f'{path} is damaged, or not from `reidkit embed`.') from error
        if gallery.features.shape != (len(gallery), embedder.encoder.dim):
            raise ReidkitError(f'{path} is damaged: its paths and features do not pair up.')
        return gallery

    def save(self, path: str | PathLike) -> None:
        """Write a NumPy archive with ``paths`` and ``features``."""
        stamp: dict[str, Any] = dict(model=self.embedder.fingerprint, version=_VERSION)
        with atomic_write(Path(path).expanduser()) as file:
            np.savez(file, paths=self.paths, features=self.features, **stamp)

    def add(self, images: Images) -> None:
        """Embed the readable files. One that is already here gets its new feature."""
        images, features = self.embedder.readable(ImageSet.of(images))
        paths = np.array([os.path.abspath(path) for path in images.paths])
        if (others := ~np.isin(self.paths, paths)).any():
            paths = np.concatenate([self.paths[others], paths])
            features = np.concatenate([self.features[others], features])
        self.paths, self.features, self._index = paths, features, None

    def search(
        self,
        images: ImageSource | Iterable[ImageSource],
        top: int = 5,
        modality: str | list[str] | None = None,
    ) -> list[list[Match]]:
        """For each query image, its ``top`` most similar files, the best first."""
        if top < 1 or not len(self):
            raise ReidkitError('A search needs top to be at least 1, and images in the gallery.')
        queries = self.embedder(images, modality)
        if self._index is None:
            import faiss  # only a search needs it, and it loads a second OpenMP

            self._index = faiss.IndexFlatIP(self.features.shape[1])
            self._index.add(self.features)
        similarities, found = self._index.search(queries, min(top, len(self)))
        rows = zip(self.paths[found].tolist(), similarities.tolist(), strict=True)
        return [list(map(Match, *row)) for row in rows]
