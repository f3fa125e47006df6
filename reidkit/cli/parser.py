"""The command line's arguments."""

import argparse
import os
from collections.abc import Sequence

from reidkit import __version__


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _build_parser()
    args, rest = parser.parse_known_args(arguments)
    # argparse loses an optional positional that follows a flag.
    if rest and args.command == 'test' and not args.model and not rest[0].startswith('-'):
        args.model = rest.pop(0)
    if rest:
        parser.error(f'unrecognized arguments: {" ".join(rest)}')
    return args


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        'reidkit', description='Train re-identification models without target labels.'
    )
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(dest='command', required=True)

    train = commands.add_parser('train', help='train a model, then score it')
    _add_run_arguments(train, default_work_dir='work_dirs/CONFIG')
    train.add_argument('--resume', action='store_true', help='continue from the newest checkpoint')
    train.add_argument(
        '--all-splits', action='store_true', help="train each of RegDB's splits, and average them"
    )

    test = commands.add_parser('test', help='score a model')
    _add_run_arguments(test, default_work_dir='work_dirs/CONFIG/test')
    test.add_argument('model', nargs='?', help='a model.safetensors or a checkpoint')
    test.add_argument('--untrained', action='store_true', help="score the config's initial encoder")
    test.add_argument('--rerank', action='store_true', help='apply k-reciprocal re-ranking')

    commands.add_parser('list', help='show the registered components and the shipped configs')
    return parser


def _add_run_arguments(parser: argparse.ArgumentParser, default_work_dir: str) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('--data-root', help='the folder that holds the datasets (default: data)')
    parser.add_argument('--work-dir', help=f'where results go (default: {default_work_dir})')
    parser.add_argument('--split', type=int, help="which of RegDB's splits to use")
    parser.add_argument('--seed', type=int, help='the random seed (default: 0)')
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action='extend',
        default=[],
        metavar='KEY=VALUE',
        help='override settings, such as train_cfg.max_epochs=5',
    )
    parser.add_argument(
        '--launcher',
        choices=['none', 'pytorch', 'slurm'],
        default='pytorch' if 'TORCHELASTIC_RUN_ID' in os.environ else 'none',
        help='what started the processes (default: pytorch under torchrun, otherwise none)',
    )
    # torch.distributed.launch passes this as well as setting LOCAL_RANK.
    parser.add_argument('--local-rank', '--local_rank', help=argparse.SUPPRESS)
