"""The command line's arguments."""

import argparse
import math
import os
from collections.abc import Sequence

from reidkit import __version__

Parser = argparse.ArgumentParser


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _build_parser()
    args, rest = parser.parse_known_args(arguments)
    # argparse loses an optional positional that follows a flag.
    optional = {'test': 'model', 'report': 'folder'}.get(args.command)
    if rest and optional and not getattr(args, optional) and not rest[0].startswith('-'):
        setattr(args, optional, rest.pop(0))
    if rest:
        # mmengine's own --resume takes a checkpoint.
        advice = '. --resume takes no file: it looks in --work-dir' * getattr(args, 'resume', False)
        parser.error(f'unrecognized arguments: {" ".join(rest)}{advice}')
    return args


def _build_parser() -> Parser:
    parser = Parser('reidkit', description='Train re-identification models without target labels.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(dest='command', required=True, metavar='COMMAND')

    def add(name: str, runs: str, summary: str) -> Parser:
        command = commands.add_parser(name, help=summary, description=f'{summary.capitalize()}.')
        command.set_defaults(runs=runs)  # a module of this package, and its function
        return command

    _fit(add('fit', 'folders.fit', 'train on a folder of crops, with no config'))
    _report(add('report', 'folders.report', "write a page about a run's model"))
    _embed(add('embed', 'folders.embed', "save the features of a folder's images"))
    _search(add('search', 'folders.search', 'find the most similar images in a saved gallery'))
    _cluster(add('cluster', 'folders.cluster', "group a folder's images by identity"))
    _export(add('export', 'folders.export', 'write a model as one .onnx file'))
    _train(add('train', 'configs.train', "train a config's model, then score it"))
    _test(add('test', 'configs.test', "score a model on a config's test set"))
    add('list', 'configs.list_components', 'show the registered components and the shipped configs')
    add('doctor', 'upkeep.doctor', 'check the installation, and show versions and the device')
    add('clear-cache', 'upkeep.clear_cache', 'delete the cached copies of images')
    return parser


def _fit(parser: Parser) -> None:
    parser.add_argument('folder', help='the images, flat or nested')
    parser.add_argument('--work-dir', help='where results go (default: work_dirs/FOLDER)')
    parser.add_argument('--minutes', type=float, help='a time budget to fill')
    parser.add_argument('--model', help='a model.safetensors to start from')
    _add_resume(parser)
    _add_settings(parser)
    _add_layout(parser)
    _add_labelled_test(parser)


def _report(parser: Parser) -> None:
    parser.add_argument('work_dir', help='the work folder of a finished fit or train')
    parser.add_argument('folder', nargs='?', help='images to look at (default: those trained on)')
    parser.add_argument('-o', '--output', help='the page (default: WORK_DIR/report.html)')
    parser.add_argument(
        '--false-match-rate',
        type=float,
        default=0.001,
        metavar='RATE',
        help='the share of wrong pairs that may pass the threshold (default: 0.001)',
    )
    _add_layout(parser)
    _add_labelled_test(parser)


def _embed(parser: Parser) -> None:
    _add_model(parser)
    parser.add_argument('folder', help='the images, flat or nested, or one image')
    parser.add_argument('-o', '--output', required=True, help='a .npz file, which `search` reads')
    parser.add_argument(
        '--add', action='store_true', help='add to the file instead of replacing it'
    )
    parser.add_argument('--prune', action='store_true', help='with --add, drop the missing files')
    _add_layout(parser)


def _search(parser: Parser) -> None:
    _add_model(parser)
    parser.add_argument('gallery', help='a .npz file from `reidkit embed`')
    parser.add_argument('queries', nargs='+', help='images, or folders of them')
    parser.add_argument('--top', type=int, default=5, help='matches for each query (default: 5)')
    parser.add_argument(
        '--threshold',
        type=float,
        default=-math.inf,
        help='keep only more similar matches; see the report',
    )
    parser.add_argument('-o', '--output', help='a .csv file (default: print)')


def _cluster(parser: Parser) -> None:
    _add_model(parser)
    parser.add_argument('folder', help='the images, flat or nested')
    parser.add_argument('-o', '--output', help='a .csv file (default: only the preview)')
    parser.add_argument('--eps', type=float, help='the radius (default: chosen from the data)')
    _add_layout(parser)


def _export(parser: Parser) -> None:
    _add_model(parser)
    parser.add_argument('-o', '--output', required=True, help='a .onnx file')
    parser.add_argument(
        '--fixed-size', action='store_true', help='leave out the resizing, which some runtimes lack'
    )


def _train(parser: Parser) -> None:
    _add_run(parser, default_work_dir='work_dirs/CONFIG')
    _add_resume(parser)
    parser.add_argument(
        '--all-splits', action='store_true', help="train each of RegDB's splits, and average them"
    )


def _test(parser: Parser) -> None:
    _add_run(parser, default_work_dir='work_dirs/CONFIG/test')
    parser.add_argument('model', nargs='?', help='a model.safetensors or a checkpoint')
    parser.add_argument(
        '--untrained', action='store_true', help="score the config's initial encoder"
    )
    parser.add_argument('--rerank', action='store_true', help='apply k-reciprocal re-ranking')


def _add_model(parser: Parser) -> None:
    parser.add_argument('model', help='a model.safetensors or a checkpoint')
    parser.add_argument(
        '--modality',
        choices=['visible', 'infrared'],
        help="the images', for a model with two stems",
    )


def _add_layout(parser: Parser) -> None:
    group = parser.add_argument_group("where the images' camera, modality and identity are")
    group.add_argument(
        '--subfolders', default=(), metavar='FIELDS', help='what they name, such as camera/identity'
    )
    group.add_argument('--pattern', help=r"a regular expression, such as '_c(?P<camera>\d+)'")
    group.add_argument('--table', metavar='CSV', help='with the columns path, camera and so on')


def _add_labelled_test(parser: Parser) -> None:
    group = parser.add_argument_group('labelled images to score the model on')
    group.add_argument(
        '--gallery', metavar='DIR', help='named IDENTITY/any.jpg or IDENTITY_any.jpg'
    )
    group.add_argument('--query', metavar='DIR', help="likewise (default: each of the gallery's)")
    group.add_argument('--test-pattern', metavar='PATTERN', help='for any other naming')


def _add_resume(parser: Parser) -> None:
    parser.add_argument('--resume', action='store_true', help='continue from the newest checkpoint')


def _add_settings(parser: Parser) -> None:
    parser.add_argument('--seed', type=int, help='the random seed (default: 0)')
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action='extend',
        default=[],
        metavar='KEY=VALUE',
        help='override settings, such as train_cfg.max_epochs=5',
    )


def _add_run(parser: Parser, default_work_dir: str) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('--data-root', help='the folder that holds the datasets (default: data)')
    parser.add_argument('--work-dir', help=f'where results go (default: {default_work_dir})')
    parser.add_argument('--split', type=int, help="which of RegDB's splits to use")
    _add_settings(parser)
    parser.add_argument(
        '--launcher',
        choices=['none', 'pytorch', 'slurm'],
        default='pytorch' if 'TORCHELASTIC_RUN_ID' in os.environ else 'none',
        help='what started the processes (default: pytorch under torchrun, otherwise none)',
    )
    # torch.distributed.launch passes this as well as setting LOCAL_RANK.
    parser.add_argument('--local-rank', '--local_rank', help=argparse.SUPPRESS)
