"""Images decoded once into a memory-mapped file that later runs and other processes share."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from mmengine.logging import print_log
from torch import Tensor

from reidkit.cache import cache_folder
from reidkit.datasets.loading import ImageLoader
from reidkit.files import atomic_write
from reidkit.ops.blocks import progress

_LAYOUT_VERSION = 2
_IMAGES_PER_WRITE = 512


class ImageStore:
    """The readable files among ``paths``, in order, as uint8 images.

    Every file is decoded up front, so that a bad one is known before training. All stores together
    stay under ``max_gb``: the least recently used make room. Images that do not fit under that
    limit, or on the disk, are decoded as needed instead.

    Attributes:
        kept: Positions in ``paths`` of the readable files.
        unreadable: Paths of the other files.
    """

    def __init__(self, paths: Sequence[str], loader: ImageLoader, max_gb: float = 32.0) -> None:
        self._loader = loader
        self._pixels: np.ndarray | Tensor | None = None
        folder = cache_folder('images')
        file = folder / f'{_fingerprint(paths, loader)}.pixels'
        with FileLock(folder / 'lock'):
            bad = self._recall(file, paths)
            if bad is None and _make_room(folder, self._bytes(len(paths)), max_gb * 1e9):
                with atomic_write(file) as output:
                    bad = self._decode(paths, output.write)
                    file.with_suffix('.json').write_text(json.dumps(bad))
            if bad is not None and len(bad) < len(paths):
                file.touch()
                self._pixels = np.memmap(file, np.uint8, 'r').reshape(-1, *loader.size, 3)
        if bad is None:
            print_log(
                f'{len(paths):,} images do not fit in the cache (store.max_gb={max_gb}, or the '
                f'free space in {folder}), so they are decoded as needed.',
                logger='current',
            )
            bad = self._decode(paths, lambda pixels: None)
        self.kept = np.delete(np.arange(len(paths)), bad)
        self.unreadable = [paths[index] for index in bad]
        self._paths = [paths[index] for index in self.kept.tolist()]

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, indices: np.ndarray) -> Tensor:
        """Images of shape (len(indices), height, width, 3)."""
        if isinstance(self._pixels, Tensor):
            return self._pixels[torch.as_tensor(indices).to(self._pixels.device, non_blocking=True)]
        if self._pixels is None:
            return torch.from_numpy(self._loader.batch([self._paths[index] for index in indices]))
        return torch.from_numpy(self._pixels[indices])

    def keep_on(self, device: torch.device) -> None:
        """Move to a GPU if that takes under a quarter of its free memory."""
        if device.type != 'cuda' or not isinstance(self._pixels, np.ndarray):
            return
        if self._pixels.nbytes < torch.cuda.mem_get_info(device)[0] / 4:
            self._pixels = torch.tensor(self._pixels, device=device)

    def _bytes(self, images: int) -> int:
        return images * math.prod(self._loader.size) * 3

    def _recall(self, file: Path, paths: Sequence[str]) -> list[int] | None:
        """Positions of the unreadable files, if a complete and current store exists."""
        try:
            bad = json.loads(file.with_suffix('.json').read_text())
            complete = file.stat().st_size == self._bytes(len(paths) - len(bad))
        except (FileNotFoundError, json.JSONDecodeError):
            return None
        # A read may have failed for a passing reason, such as a network share that was down.
        retried = self._loader.readable([paths[index] for index in bad])
        return bad if complete and all(pixels is None for pixels in retried) else None

    def _decode(self, paths: Sequence[str], keep: Callable[[bytes], object]) -> list[int]:
        bad = []
        for start in progress(range(0, len(paths), _IMAGES_PER_WRITE), 'Decoding images'):
            decoded = self._loader.readable(paths[start : start + _IMAGES_PER_WRITE])
            for index, pixels in enumerate(decoded, start):
                if pixels is None:
                    bad.append(index)
                else:
                    keep(pixels.tobytes())
        return bad


def _fingerprint(paths: Sequence[str], loader: ImageLoader) -> str:
    """Changes whenever a file or the way it is loaded does."""
    digest = hashlib.sha256(f'{_LAYOUT_VERSION} {loader}'.encode())
    for path in paths:
        try:
            stat = os.stat(path)
            stamp = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        except OSError:
            stamp = None
        digest.update(repr((os.path.abspath(path), stamp)).encode())
    return digest.hexdigest()[:32]


def _make_room(folder: Path, needed: int, limit: float) -> bool:
    """Delete the least recently used stores until ``needed`` bytes fit. False if they cannot."""
    for interrupted in folder.glob('*.partial'):
        interrupted.unlink()
    stores = sorted(folder.glob('*.pixels'), key=lambda file: file.stat().st_mtime_ns)
    used = sum(file.stat().st_size for file in stores)
    # Half the disk's room stays free for checkpoints.
    budget = min(limit, (shutil.disk_usage(folder).free + used) / 2)
    if needed > budget:
        return False
    while used + needed > budget:
        oldest = stores.pop(0)
        used -= oldest.stat().st_size
        oldest.unlink()
        oldest.with_suffix('.json').unlink(missing_ok=True)
    return True
