"""Unit-length features and their products, on the device that holds them."""

from typing import Any, TypeAlias

import numpy as np
import torch

from .checks import InputError

# Float32 rows of unit length: a NumPy array, or a tensor when they are on a CUDA device.
Features: TypeAlias = np.ndarray | torch.Tensor

_BLOCK_ENTRIES = 2**25  # 128 MB of float32
_NORMALISED_AT_ONCE = 2**22  # entries, which bounds the copies of other types than float32


def block_rows(columns: int) -> int:
    """How many rows of a matrix with this many columns to hold at once."""
    return min(max(_BLOCK_ENTRIES // max(columns, 1), 32), 1024)


def to_numpy(values: Any) -> np.ndarray:
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)


def unit_rows(values: Any, name: str = 'features') -> Features:
    """A float32 copy of an (N, D) array or tensor with rows of length 1. Zero rows stay zero."""
    matrix = _as_matrix(values, name)
    on_cuda = isinstance(matrix, torch.Tensor) and matrix.is_cuda
    device = matrix.device if on_cuda else 'cpu'
    unit = torch.empty(tuple(matrix.shape), dtype=torch.float32, device=device)
    step = max(_NORMALISED_AT_ONCE // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        source, rows = matrix[start : start + step], unit[start : start + step]
        if isinstance(source, np.ndarray):
            with np.errstate(over='ignore'):
                rows.numpy()[:] = source
        else:
            rows.copy_(source)
        lengths = torch.linalg.vector_norm(rows, dim=1)
        rows /= lengths[:, None]
        extreme = to_numpy(~((lengths > 1e-12) & (lengths < 1e12))).nonzero()[0]
        if len(extreme):
            rows[extreme] = _scaled_with_care(source[extreme], name, start + extreme).to(rows)
    return unit if on_cuda else unit.numpy()


def _scaled_with_care(source: Any, name: str, positions: np.ndarray) -> torch.Tensor:
    """Unit rows where float32 cannot hold the squares, or there is nothing to scale."""
    is_array = isinstance(source, np.ndarray)
    rows = torch.from_numpy(source.astype(np.float64)) if is_array else source.cpu().double()
    peaks = rows.abs().amax(dim=1, keepdim=True)
    if not peaks.isfinite().all():
        row = positions[int((~peaks.isfinite()).nonzero()[0, 0])]
        raise InputError(f'{name} must be finite, but row {row} holds NaN or infinity.')
    return torch.nn.functional.normalize(rows / peaks.where(peaks > 0, 1))


def _as_matrix(values: Any, name: str) -> np.ndarray | torch.Tensor:
    try:
        matrix = values.detach() if isinstance(values, torch.Tensor) else np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f'{name} must be an (N, D) array or tensor: {error}') from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f'{name} must have the shape (N, D) with N, D >= 1, not {tuple(matrix.shape)}.'
        )
    if matrix.is_complex() if isinstance(matrix, torch.Tensor) else matrix.dtype.kind not in 'fiub':
        raise InputError(f'{name} must hold real numbers, not {matrix.dtype}.')
    return matrix


def on_device(features: np.ndarray, device: torch.device) -> Features:
    return torch.from_numpy(features).to(device) if device.type == 'cuda' else features


def on_one_device(first: Features, second: Features) -> tuple[Features, Features]:
    """Both on a CUDA device if either is, and otherwise as they are."""
    for features in (first, second):
        if isinstance(features, torch.Tensor):
            return torch.as_tensor(first).to(features), torch.as_tensor(second).to(features)
    return first, second


def similarities(rows: Features, columns: Features) -> Features:
    """All dot products. On CPU this is NumPy's product: torch's is several times slower on AMD."""
    if isinstance(rows, np.ndarray):
        return rows @ to_numpy(columns).T
    with torch.autocast(rows.device.type, enabled=False):
        return rows @ torch.as_tensor(columns).T


def to_distances(similarity: np.ndarray) -> np.ndarray:
    """Turn cosines into squared Euclidean distances, in place."""
    similarity *= -2
    similarity += 2
    return np.maximum(similarity, 0, out=similarity)


def cosine_distances(rows: Features, columns: Features) -> np.ndarray:
    """``2 - 2 cos`` of every row and column."""
    return to_distances(to_numpy(similarities(rows, columns)))
