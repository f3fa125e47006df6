"""Saved features of one model, to search and to add to."""

import math
import os
import zipfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from reidkit.apis.embedder import Embedder
from reidkit.datasets.base import Images
from reidkit.datasets.folder import listed
from reidkit.datasets.loading import ImageSource
from reidkit.errors import ReidkitError
from reidkit.files import atomic_write

_VERSION = 1
_UNREADABLE = (KeyError, ValueError, EOFError, zipfile.BadZipFile)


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
        except _UNREADABLE as error:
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
        images = listed(images)
        distinct = {os.path.abspath(path): at for at, path in enumerate(images.paths)}
        images, features = self.embedder.readable(
            images.select(np.fromiter(distinct.values(), int))
        )
        paths = np.array([os.path.abspath(path) for path in images.paths])
        self._keep(~np.isin(self.paths, paths))
        if len(self):
            paths = np.concatenate([self.paths, paths])
            features = np.concatenate([self.features, features])
        self.paths, self.features = paths, features

    def remove(self, paths: str | PathLike | Iterable[str | PathLike]) -> None:
        """Forget these files, or those in these folders. They need no longer exist."""
        paths = [paths] if isinstance(paths, str | PathLike) else paths
        gone = {os.path.abspath(os.path.expanduser(path)) for path in paths}
        self._keep(np.array([not _lies_in(gone, it) for it in self.paths.tolist()], bool))

    def _keep(self, kept: np.ndarray) -> None:
        self.paths, self.features, self._index = self.paths[kept], self.features[kept], None

    def search(
        self,
        images: ImageSource | Iterable[ImageSource],
        top: int = 5,
        modality: str | list[str] | None = None,
        threshold: float = -math.inf,
    ) -> list[list[Match]]:
        """For each query image, its ``top`` files above the ``threshold``, the best first."""
        if top < 1 or not len(self):
            raise ReidkitError('A search needs top to be at least 1, and images in the gallery.')
        queries = self.embedder(images, modality)
        if self._index is None:
            import faiss  # only a search needs it, and it loads a second OpenMP

            self._index = faiss.IndexFlatIP(self.features.shape[1])
            self._index.add(self.features)
        similarities, found = self._index.search(queries, min(top, len(self)))
        rows = zip(self.paths[found].tolist(), similarities.tolist(), strict=True)
        return [[it for it in map(Match, *row) if it.similarity > threshold] for row in rows]


def _lies_in(places: set[str], path: str) -> bool:
    parent = os.path.dirname(path)
    return path in places or (parent != path and _lies_in(places, parent))


def holds_more_than(path: Path, gallery: Gallery) -> bool:
    """Whether saving ``gallery`` at ``path`` would lose an image, or a file of another kind."""
    try:
        with path.open('rb') as file, NpzFile(file) as saved:
            return not np.isin(saved['paths'], gallery.paths).all()
    except _UNREADABLE:
        return True
    except FileNotFoundError:
        return False
