"""Work through rows a block at a time, alone or shared among processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch.distributed as dist
from tqdm import tqdm

T = TypeVar('T')

_sharing = ContextVar('sharing', default=False)


@contextmanager
def share_blocks() -> Iterator[None]:
    """Deal the blocks of every :func:`map_blocks` inside among the distributed processes.

    All processes must then make the same calls. Sharing is opt-in so that a program which
    clusters or scores on one rank alone does not hang.
    """
    token = _sharing.set(dist.is_initialized())
    try:
        yield
    finally:
        _sharing.reset(token)


def from_every_process(mine: T) -> list[T]:
    """The values of all the processes that share blocks, in the order of their ranks."""
    if not _sharing.get():
        return [mine]
    values: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(values, mine)
    return values


def progress(steps: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """Show a bar once ``steps`` has taken a second, on the first process's terminal only."""
    silent = dist.is_initialized() and dist.get_rank() > 0
    return tqdm(steps, title, total, leave=False, delay=1, disable=silent or None)


def map_blocks(work: Callable[[slice], T], rows: int, block_size: int, title: str) -> list[T]:
    """Call ``work`` on consecutive slices of ``range(rows)`` and return the results in order.

    The slices are the same for any number of processes, and so are the results.
    """
    blocks = [slice(start, min(start + block_size, rows)) for start in range(0, rows, block_size)]
    rank, processes = (dist.get_rank(), dist.get_world_size()) if _sharing.get() else (0, 1)
    mine = [work(block) for block in progress(blocks[rank::processes], title)]
    shares = from_every_process(mine)
    return [shares[index % processes][index // processes] for index in range(len(blocks))]
