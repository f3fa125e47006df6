"""The ``reidkit`` command. Nothing heavy is imported until a subcommand runs."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import NoReturn

from reidkit.cli import upkeep
from reidkit.cli.parser import parse_arguments
from reidkit.errors import ReidkitError


class _Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, raised so that a file being written is cleaned up."""


def main(arguments: Sequence[str] | None = None) -> None:
    args = parse_arguments(arguments)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        _run(args)
    except ReidkitError as error:
        _exit(f'error: {error}', 1)
    except OSError as error:
        _exit(f'error: {error.filename or args.command}: {error.strerror or error}', 1)
    except _Stopped as stop:
        advice = ' Add --resume to continue from the last finished epoch.'
        _exit(f'stopped.{advice if args.command in ("train", "fit") else ""}', 128 + stop.args[0])


def _run(args: Namespace) -> None:
    module, function = args.runs.split('.')
    if module == 'upkeep':  # these must work in a broken installation
        getattr(upkeep, function)(args)
        return
    upkeep.require_opencv()
    import torch

    try:
        getattr(import_module(f'reidkit.cli.{module}'), function)(args)
    except torch.OutOfMemoryError as error:
        raise ReidkitError(
            'The GPU is out of memory. Share the batch among GPUs with tools/dist_train.sh, which '
            "keeps the recipe, or lower the sampler's `instances`."
        ) from error
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    raise _Stopped(number)


def _exit(message: str, status: int) -> NoReturn:
    rank = os.environ.get('RANK')
    print(f'reidkit{f" (rank {rank})" if rank else ""}: {message}', file=sys.stderr)
    sys.exit(status)
