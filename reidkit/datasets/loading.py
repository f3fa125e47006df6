"""From an image file to pixels of the encoder's input size."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import cv2
import mmcv
import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps

from reidkit.errors import ReidkitError

ImageSource = str | PathLike | np.ndarray | Image.Image
T = TypeVar('T')

MAX_PIXELS = 80_000_000


class UnreadableImage(ReidkitError):
    """A file that is missing, truncated or not an image."""


@dataclass(frozen=True)
class ImageLoader:
    """Decodes and resizes to ``size`` (height, width), giving RGB uint8."""

    size: tuple[int, int]

    def __call__(self, source: ImageSource) -> np.ndarray:
        # Pillow's bicubic filter, which the papers use, is antialiased. OpenCV's is not. It rounds
        # between its two passes, so they take the exported graph's order in every Pillow release.
        image, (height, width) = Image.fromarray(_pixels(source)), self.size
        for size in ((width, image.height), (width, height)):
            image = image.resize(size, Image.Resampling.BICUBIC)
        return np.array(image)

    def batch(self, sources: Sequence[ImageSource]) -> np.ndarray:
        return np.stack(_in_threads(self, sources))

    def readable(self, paths: Sequence[str]) -> list[np.ndarray | None]:
        """Each file's pixels, or None where it cannot be read."""

        def attempt(path: str) -> np.ndarray | None:
            try:
                return self(path)
            except UnreadableImage:
                return None

        return _in_threads(attempt, paths)


def stated_size(file: str | PathLike | io.BytesIO, name: object) -> tuple[int, int]:
    """The height and width in a file's header, which must be within the limit."""
    try:
        with Image.open(file) as image:
            if image.height * image.width <= MAX_PIXELS:
                return image.height, image.width
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableImage(f'Cannot read {name}: it is truncated or not an image.') from error
    raise ReidkitError(f'{name} has more than {MAX_PIXELS:,} pixels. Crop it, or move it away.')


def upright_size(path: str) -> tuple[int, int]:
    """:func:`stated_size`, after the turn that EXIF asks for."""
    height, width = stated_size(path, path)
    with Image.open(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (width, height) if on_its_side else (height, width)


def _in_threads(work: Callable[[Any], T], sources: Sequence) -> list[T]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, sources))


def _pixels(source: ImageSource) -> np.ndarray:
    if isinstance(source, Image.Image):
        # Pillow's conversion would clip 16-bit pixels, which its older releases open as 'I'.
        deep = source.mode.startswith('I;16') or (source.mode == 'I' and source.format == 'PNG')
        upright = ImageOps.exif_transpose(source)  # as OpenCV reads a file
        source = np.asarray(upright, np.uint16) if deep else np.asarray(upright.convert('RGB'))
    if isinstance(source, np.ndarray):
        return _as_rgb(source)
    if not isinstance(source, str | PathLike):
        raise ReidkitError(
            f'An image is a path, a Pillow image or a NumPy array, not {type(source).__name__}.'
        )
    try:
        contents = Path(source).read_bytes()
    except OSError as error:
        raise UnreadableImage(f'Cannot read {source}: {error.strerror}.') from error
    stated_size(io.BytesIO(contents), source)
    try:
        pixels = mmcv.imfrombytes(contents, backend='cv2')
    except cv2.error:  # a side past OpenCV's own limit
        pixels = None
    if pixels is None:
        raise UnreadableImage(f'Cannot read {source}: it is truncated or not an image.')
    return mmcv.bgr2rgb(pixels)


def _as_rgb(pixels: np.ndarray) -> np.ndarray:
    shape_fits = pixels.size and pixels.ndim > 1 and pixels.shape[2:] in ((), (1,), (3,))
    if not shape_fits or pixels.dtype.name not in ('uint8', 'uint16'):
        raise ReidkitError(
            'An image array must be RGB uint8 or uint16 of shape (height, width, 3), or grey of '
            f'shape (height, width), not {pixels.dtype} of shape {pixels.shape}.'
        )
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)  # as OpenCV reads a 16-bit file
    return pixels if pixels.shape[2:] == (3,) else mmcv.gray2rgb(pixels)
