"""The commands that look after an installation."""

import platform
import shutil
from argparse import Namespace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from reidkit import __version__
from reidkit.cache import cache_root
from reidkit.errors import ReidkitError

_PACKAGES = ('torch', 'torchvision', 'timm', 'mmengine', 'mmcv-lite', 'numpy', 'numba', 'pillow')
_OPTIONAL = ('opencv-python', 'opencv-python-headless', 'faiss-cpu', 'faiss-gpu', 'onnxruntime')
_DIGEST = '[0-9a-f]' * 32
_CACHED_IMAGES = (
    f'images/{_DIGEST}.pixels*',
    f'images/{_DIGEST}.json',
    'synthetic/drawing_version_*',
)


def doctor(args: Namespace) -> None:
    """Versions come first, since they can be read even where the imports fail."""
    _show('reidkit', __version__)
    _show('python', f'{platform.python_version()} on {platform.system()} {platform.machine()}')
    for package in (*_PACKAGES, *_OPTIONAL):
        try:
            _show(package, version(package))
        except PackageNotFoundError:
            _show(package, 'not installed')
    require_opencv()

    import faiss
    import torch

    from reidkit.apis.embedder import best_device
    from reidkit.models.precision import backbone_dtype

    device = best_device()
    on_gpu = device.type == 'cuda'
    _show(
        'device',
        torch.cuda.get_device_name() if on_gpu else f'cpu, {torch.get_num_threads()} thread(s)',
    )
    _show('precision', str(backbone_dtype('auto', device)).removeprefix('torch.'))
    exact = 'torch on the GPU' if on_gpu else 'NumPy'
    _show(
        'neighbours', f'exact by {exact}; faiss on the {"GPU" if faiss.get_num_gpus() else "CPU"}'
    )
    _show('cache', f'{cache_root()}, {_cached_bytes() / 1e9:.2f} GB')


def clear_cache(args: Namespace) -> None:
    # $REIDKIT_CACHE may name a folder that others use too, so only reidkit's own files go.
    freed = _cached_bytes()
    for path in _cached():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    print(f'Deleted {freed / 1e9:.2f} GB of images from {cache_root()}')


def require_opencv() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        raise ReidkitError(
            f'OpenCV does not load ({error}). On a server without libGL, either run '
            '`apt-get install libgl1 libglib2.0-0`, or `pip uninstall opencv-python` and '
            '`pip install opencv-python-headless`.'
        ) from error


def _cached() -> list[Path]:
    return [path for pattern in _CACHED_IMAGES for path in cache_root().glob(pattern)]


def _cached_bytes() -> int:
    files = (file for path in _cached() for file in [path, *path.glob('*')] if file.is_file())
    return sum(file.stat().st_size for file in files)


def _show(name: str, value: str) -> None:
    print(f'{name:<24}{value}')
