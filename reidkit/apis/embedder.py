"""Images in, unit-length features out."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from mmengine.logging import print_log
from PIL import Image

from reidkit.datasets import ImageSet
from reidkit.datasets.loading import ImageLoader, ImageSource, UnreadableImage, stated_size
from reidkit.errors import ReidkitError, some_of
from reidkit.models import Encoder
from reidkit.models.saving import load_encoder
from reidkit.ops import progress

_FILES_AT_ONCE = 512


class Embedder:
    """Embeds images with the preprocessing that the model was trained with.

    Attributes:
        fingerprint: A digest of the model, which tells its features from another's.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder.frozen()
        self.fingerprint = _fingerprint(encoder)
        self._loader = ImageLoader(encoder.input_size)

    @classmethod
    def load(
        cls, path: str | PathLike, device: str | None = None, precision: str = 'auto'
    ) -> 'Embedder':
        """Open a ``model.safetensors`` or a checkpoint, on the GPU if there is one."""
        return cls(load_encoder(Path(path).expanduser(), precision).to(device or best_device()))

    def __call__(
        self,
        images: ImageSource | Iterable[ImageSource],
        modality: str | Sequence[str] | None = None,
    ) -> np.ndarray:
        """A float32 row for each path, Pillow image, or array of shape (H, W, 3) or (H, W).

        ``modality`` is 'visible' or 'infrared', or a list with one for each image. A model with
        two stems needs it.
        """
        single = isinstance(images, str | PathLike | Image.Image | bytes) or (
            isinstance(images, np.ndarray) and images.ndim in (2, 3)
        )
        sources: list = [images] if single else list(images)  # type: ignore[arg-type]
        names = [modality] * len(sources) if isinstance(modality, str | None) else list(modality)
        if len(names) != len(sources):
            raise ReidkitError(f'There are {len(names)} modalities for {len(sources)} images.')
        for name in set(names):
            self.encoder.for_modality(name)  # refuses a wrong one before any work is done

        def pixels_at(indices: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(self._loader.batch([sources[index] for index in indices]))

        return self.encoder.extract_by_modality(pixels_at, len(sources), names)

    def readable(self, images: ImageSet) -> tuple[ImageSet, np.ndarray]:
        """The images that can be read, and their features. The others are named in the log."""
        if not len(images):
            raise ReidkitError('There are no images to embed.')
        if images.modalities is None:
            self.encoder.for_modality(None)
        for path in images.paths:
            with suppress(UnreadableImage):
                stated_size(path, path)  # refuses a huge one now, not after hours
        features = np.empty((len(images), self.encoder.dim), np.float32)
        kept: list[int] = []
        for start in progress(range(0, len(images), _FILES_AT_ONCE), 'Embedding'):
            decoded = self._loader.readable(images.paths[start : start + _FILES_AT_ONCE])
            if good := {at: it for at, it in enumerate(decoded, start) if it is not None}:
                pixels = torch.from_numpy(np.stack(list(good.values())))
                modalities = None if images.modalities is None else images.modalities[list(good)]
                features[len(kept) : len(kept) + len(good)] = self.encoder.extract_by_modality(
                    pixels.__getitem__, len(good), modalities
                )
                kept += good
        if skipped := images.select(np.delete(np.arange(len(images)), kept)).paths:
            if not kept:
                raise ReidkitError(f'No image can be read: {some_of(skipped)}')
            message = f'Skipping {len(skipped)} unreadable file(s): {some_of(skipped)}'
            print_log(message, 'current', logging.WARNING)
        return images.select(np.array(kept)), features[: len(kept)]


def best_device() -> torch.device:
    return torch.device('cuda' if torch.cuda.is_available() else 'cpu')


def _fingerprint(encoder: Encoder) -> str:
    digest = hashlib.sha256(json.dumps(encoder.describe(), sort_keys=True).encode())
    for _, tensor in sorted(encoder.state_dict().items()):
        digest.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()
