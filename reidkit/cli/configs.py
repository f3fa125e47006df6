"""The commands that run a config."""

import inspect
from argparse import Namespace
from pathlib import Path

from mmengine.config import Config

from reidkit import registry
from reidkit.cli.options import overrides
from reidkit.engine import TestRunner, TrainRunner, load_config
from reidkit.engine.splits import splits_of, train_all_splits, with_split
from reidkit.errors import ReidkitError
from reidkit.shipped import shipped_configs


def train(args: Namespace) -> None:
    if args.all_splits and args.split is not None:
        raise ReidkitError('Give either --split or --all-splits.')
    cfg = _config(args)
    if args.all_splits:
        train_all_splits(cfg, args.resume, args.launcher)
    else:
        TrainRunner(cfg, args.resume, args.launcher).train()


def test(args: Namespace) -> None:
    if bool(args.model) == args.untrained:
        raise ReidkitError('Give either a model file or --untrained.')
    cfg = _config(args)
    if args.model and splits_of(cfg) and 'split' not in cfg.test.dataset:
        raise ReidkitError(
            'Give the --split that the model was trained on: any other would test it on people it '
            'has seen.'
        )
    for key in overrides(args) if args.model else ():
        if key.startswith(('model.encoder', 'load_from')) and key != 'model.encoder.precision':
            raise ReidkitError(f'{key} would have no effect: the model file describes its encoder.')
    if not args.work_dir:
        cfg.work_dir = str(Path(cfg.work_dir, 'test'))
    if args.rerank and not cfg.test.metric.get('rerank'):
        cfg.test.metric.rerank = True
    TestRunner(cfg, args.model, args.launcher).test()


def list_components(args: Namespace) -> None:
    for source in registry.ALL:
        source.import_from_location()
        print(f'{source.name.capitalize()} types')
        for name, component in sorted(source.module_dict.items()):
            package = component.__module__.partition('.')[0]
            summary = inspect.cleandoc(component.__doc__ or '').partition('\n')[0]
            origin = '' if package == 'reidkit' else f'[{package}] '
            print(f'  {name:<24} {origin}{summary}'.rstrip())
    print('Configs', *shipped_configs(), sep='\n  ')


def _config(args: Namespace) -> Config:
    flags = {'data_root': args.data_root, 'work_dir': args.work_dir}
    options = overrides(args)
    cfg = load_config(args.config, options | {k: v for k, v in flags.items() if v is not None})
    if args.split is not None:
        cfg = with_split(cfg, args.split)
        cfg.work_dir = args.work_dir or str(Path(cfg.work_dir, f'split_{args.split}'))
    return cfg
