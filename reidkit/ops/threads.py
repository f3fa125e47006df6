"""Run a numba kernel on torch's threads, so that the two never compete for the cores."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import scipy.linalg  # noqa: F401 (numba's BLAS, which must be loaded to be limited)
import torch
from threadpoolctl import ThreadpoolController

# Where numba has no OpenMP, its own pool aborts if two threads use it at once.
_PARALLEL_LAUNCH = threading.Lock()


@contextmanager
def on_torchs_threads() -> Iterator[None]:
    """Surrounds a parallel kernel. Skip both on one thread, so that the process may still fork."""
    threads = torch.get_num_threads()
    with _PARALLEL_LAUNCH, _blas().limit(limits=1):
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        if torch.get_num_threads() != threads:  # both use OpenMP, and numba resets it on starting
            torch.set_num_threads(threads)
        yield


@functools.cache
def _blas() -> ThreadpoolController:
    # A BLAS that shares OpenMP is single-threaded inside a parallel region by itself.
    return ThreadpoolController().select(threading_layer='pthreads')
