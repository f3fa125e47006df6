"""Images in, unit-length features out."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from reidkit.datasets.loading import ImageLoader, ImageSource
from reidkit.errors import ReidkitError
from reidkit.models import Encoder
from reidkit.models.saving import load_encoder


class Embedder:
    """Embeds images with the preprocessing that the model was trained with."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder.frozen()
        self._loader = ImageLoader(encoder.input_size)

    @classmethod
    def load(
        cls, path: str | PathLike, device: str | None = None, precision: str = 'auto'
    ) -> 'Embedder':
        """Open a ``model.safetensors`` or a checkpoint, on the GPU if there is one."""
        device = device or ('cuda' if torch.cuda.is_available() else 'cpu')
        return cls(load_encoder(Path(path).expanduser(), precision).to(device))

    def __call__(
        self,
        images: ImageSource | Iterable[ImageSource],
        modality: str | Sequence[str] | None = None,
    ) -> np.ndarray:
        """A float32 row for each path, Pillow image, or array of shape (H, W, 3) or (H, W).

        ``modality`` is 'visible' or 'infrared', or a list with one for each image. A model with
        two stems needs it.
        """
        single = isinstance(images, str | PathLike | Image.Image) or (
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
