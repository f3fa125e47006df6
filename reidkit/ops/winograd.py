"""Winograd's F(4x4, 3x3) convolution on the CPU (Lavin and Gray, 2016).

Tiles of the image and the kernels are each moved to 36 points, where convolving is a matrix
product with a quarter of the multiplications. Tensors here are float32 (N, H, W, C).
"""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .threads import on_torchs_threads


class _Basis(NamedTuple):
    """Maps one axis of a window, which starts ``margin`` before its tile, to six points."""

    matrix: np.ndarray
    margin: int = 0

    def spread(self, images: Tensor) -> Tensor:
        """Images to points of shape (36, tiles, C)."""
        count, height, width, channels = images.shape
        points = images.new_empty(36, count * -(-height // 4) * -(-width // 4), channels)
        _transform(images.detach().contiguous(), self, points, spreading=True)
        return points

    def collect(self, points: Tensor, shape: tuple[int, ...]) -> Tensor:
        """The transpose of :meth:`spread`, and so also its gradient."""
        images = points.new_empty(shape)
        _transform(images, self, points, spreading=False)
        return images


# fmt: off
_INPUT = _Basis(np.array([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
], np.float32), margin=1)
_KERNEL = _Basis(np.array([
    [6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24],
], np.float32) / 24)
_OUTPUT = _Basis(np.array([
    [1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1],
], np.float32))
# fmt: on


def kernel_points(weight: Tensor) -> Tensor:
    """Prepare weights of shape (K, 3, 3, C) for :func:`winograd_conv`."""
    return _KERNEL.spread(weight)


def winograd_conv(images: Tensor, weight: Tensor, points: Tensor) -> Tensor:
    """A differentiable convolution with stride and padding 1. ``points`` are the weight's."""
    return _Convolution.apply(images, weight, points)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, kernels: Tensor) -> Tensor:
        tiles = _INPUT.spread(images)
        ctx.save_for_backward(tiles, kernels)
        ctx.shapes = images.shape, weight.shape
        return _OUTPUT.collect(_multiply(tiles, kernels.mT), (*images.shape[:3], len(weight)))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        tiles, kernels = ctx.saved_tensors
        products = _OUTPUT.spread(gradient)
        return (
            _INPUT.collect(_multiply(products, kernels), ctx.shapes[0]),
            _KERNEL.collect(_multiply(products.mT, tiles), ctx.shapes[1]),
            None,
        )


def _transform(images: Tensor, basis: _Basis, points: Tensor, spreading: bool) -> None:
    arguments = images.numpy(), *basis, points.numpy(), spreading
    if (threads := torch.get_num_threads()) == 1:
        _transform_share(*arguments, 0, 1)
        return
    with on_torchs_threads():
        _transform_in_parallel(*arguments, threads)


def _multiply(left: Tensor, right: Tensor) -> Tensor:
    """``left @ right``, of which one may be a transposed view. torch is a tenth slower on AMD."""
    if torch.get_num_threads() == 1:
        return left @ right
    products = left.new_empty(36, left.shape[1], right.shape[2])
    first, second = ((it if it.is_contiguous() else it.mT).numpy() for it in (left, right))
    plain = left.is_contiguous(), right.is_contiguous()
    with on_torchs_threads():
        _multiply_in_parallel(first, second, *plain, products.numpy())
    return products


@numba.njit(cache=True, nogil=True, parallel=True)
def _multiply_in_parallel(
    left: np.ndarray, right: np.ndarray, plain_left: bool, plain_right: bool, products: np.ndarray
) -> None:
    for at in numba.prange(36):
        if not plain_left:
            np.dot(left[at].T, right[at], products[at])
        elif not plain_right:
            np.dot(left[at], right[at].T, products[at])
        else:
            np.dot(left[at], right[at], products[at])


@numba.njit(cache=True, nogil=True, parallel=True)
def _transform_in_parallel(
    images: np.ndarray,
    matrix: np.ndarray,
    margin: int,
    points: np.ndarray,
    spreading: bool,
    shares: int,
) -> None:
    for share in numba.prange(shares):
        _transform_share(images, matrix, margin, points, spreading, np.int64(share), shares)


@numba.njit(cache=True, nogil=True)
def _transform_share(
    images: np.ndarray,
    matrix: np.ndarray,
    margin: int,
    points: np.ndarray,
    spreading: bool,
    share: Any,
    shares: int,
) -> None:
    count = len(images)
    for image in range(share * count // shares, (share + 1) * count // shares):
        first_tile = image * points.shape[1] // count
        if spreading:
            _spread(images[image], matrix, margin, points, first_tile)
        else:
            _collect(images[image], matrix, margin, points, first_tile)


@numba.njit(cache=True, nogil=True, fastmath={'contract'})
def _spread(
    image: np.ndarray, matrix: np.ndarray, margin: int, points: np.ndarray, first: int
) -> None:
    height, width, channels = image.shape
    across, flat = -(-width // 4), image.reshape(height, -1)
    # Zeros around the row, and in the matrix, give every sum six terms, which the compiler unrolls.
    row, wide = np.zeros((4 * across + 2, channels), np.float32), np.zeros((6, 6), np.float32)
    wide[:, : matrix.shape[1]] = matrix
    inside, factors = row[margin : margin + width].ravel(), np.empty(6, np.float32)
    rows = np.empty(6, np.int64)
    for down in range(-(-height // 4)):
        for a in range(6):
            for k in range(6):
                y = 4 * down - margin + k
                rows[k], factors[k] = (y, wide[a, k]) if 0 <= y < height else (0, 0)
            _mix(inside, factors, flat, rows)
            for tile in range(across):
                for k in range(6):
                    rows[k] = 4 * tile + k
                for b in range(6):
                    _mix(points[6 * a + b, first + down * across + tile], wide[b], row, rows)


@numba.njit(cache=True, nogil=True, fastmath={'contract'})
def _collect(
    image: np.ndarray, matrix: np.ndarray, margin: int, points: np.ndarray, first: int
) -> None:
    height, width, channels = image.shape
    window, across, tiles = matrix.shape[1], -(-width // 4), points.shape[1]
    six, factors = np.empty((6, width, channels), np.float32), matrix.T.copy()
    flat_points, flat_six = points.reshape(-1, channels), six.reshape(6, -1)
    flat, rows, every = image.reshape(height, -1), np.empty(6, np.int64), np.arange(6)
    image[:] = 0
    for down in range(-(-height // 4)):
        six[:] = 0
        for a in range(6):
            for tile in range(across):
                left = 4 * tile - margin
                for b in range(6):
                    rows[b] = (6 * a + b) * tiles + first + down * across + tile
                for x in range(max(left, 0), min(left + window, width)):
                    _mix(six[a, x], factors[x - left], flat_points, rows, True)
        top = 4 * down - margin
        for y in range(max(top, 0), min(top + window, height)):
            _mix(flat[y], factors[y - top], flat_six, every, True)


@numba.njit(inline='always')
def _mix(
    target: np.ndarray, factors: np.ndarray, source: np.ndarray, rows: np.ndarray, add: bool = False
) -> None:
    """Set ``target`` to a weighted sum of six rows of ``source``, or ``add`` that to it."""
    f0, f1, f2, f3, f4, f5 = factors[0], factors[1], factors[2], factors[3], factors[4], factors[5]
    r0, r1, r2, r3, r4, r5 = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    for at in range(len(target)):
        total = f0 * source[r0, at] + f1 * source[r1, at] + f2 * source[r2, at]
        total += f3 * source[r3, at] + f4 * source[r4, at] + f5 * source[r5, at]
        target[at] = target[at] + total if add else total
