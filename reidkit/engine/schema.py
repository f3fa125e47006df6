"""What a config may hold. Its names and types are checked before any data or weights are read."""

import math
from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any

from mmengine import registry as mm
from mmengine.config import Config
from mmengine.registry import Registry
from mmengine.runner import Priority
from torch import nn

from reidkit import registry
from reidkit.engine.loop import StreamLoop
from reidkit.engine.optimisation import check_optim_wrapper
from reidkit.engine.streams import Stream
from reidkit.engine.tester import Tester
from reidkit.errors import ReidkitError, require_choice, require_within, suggest
from reidkit.models.reid_model import LossTerm
from reidkit.settings import check_arguments, check_component, check_keys, entries

REQUIRED = ('model', 'streams', 'train_cfg', 'optim_wrapper')
DEFAULTS: dict[str, Any] = dict(
    data_root='data',
    work_dir='work_dirs',
    load_from=None,
    test=None,
    param_scheduler={},
    hooks={},
    custom_hooks=[],
    custom_imports=dict(imports=[]),
    store=dict(max_gb=32.0),
    randomness=dict(seed=0, deterministic=False),
    env_cfg=dict(cudnn_benchmark=True, dist_timeout=1800),
    visualizer=dict(type='Visualizer', vis_backends=[dict(type='LocalVisBackend')]),
    log_level='INFO',
)

_REPLACED_HOOKS = {
    'CheckpointHook': 'Checkpoints are saved after every epoch; see train_cfg.keep_checkpoints.',
    'LoggerHook': 'Every epoch is logged; see `visualizer`.',
    'EMAHook': 'It cannot follow heads that change size.',
    'ParamSchedulerHook': 'It is always there, and a second would step the schedule twice.',
}


def check_config(cfg: Config) -> None:
    known = [*REQUIRED, *DEFAULTS]
    for key in cfg:
        if key not in known:
            raise ReidkitError(
                f"The config has no setting '{key}'. {suggest(key, known)} "
                f"A helper variable of your own starts with an underscore: '_{key}'."
            )
    for key in REQUIRED:
        if not isinstance(cfg.get(key), Mapping):
            raise ReidkitError(f"The config needs '{key}', a dict of settings.")
    _check_runtime(cfg)
    _check_model(cfg.model)
    _check_streams(cfg.streams)
    _check_optimisation(cfg)
    check_arguments(StreamLoop, cfg.train_cfg, 'train_cfg', supplied=['runner'])
    if cfg.test is not None:
        check_arguments(Tester, cfg.test, 'test', supplied=['data_root'])
        check_component(cfg.test.dataset, registry.DATASETS, 'test.dataset', ['data_root'])
        check_component(cfg.test.metric, registry.METRICS, 'test.metric')
    _check_splits(cfg)
    _check_hooks(cfg.hooks, 'hooks')
    _check_hooks(cfg.custom_hooks, 'custom_hooks')


def datasets_in_splits(cfg: Config) -> list[Any]:
    """The configs of the datasets that have ``exclusive_splits``."""
    datasets = [it.dataset for it in [cfg.test, *cfg.streams.values()] if it is not None]
    kinds = (check_component(it, registry.DATASETS, 'dataset', ['data_root']) for it in datasets)
    return [
        it
        for it, kind in zip(datasets, kinds, strict=True)
        if getattr(kind, 'exclusive_splits', ())
    ]


def _check_splits(cfg: Config) -> None:
    if len({it.get('split', 1) for it in datasets_in_splits(cfg)}) > 1:
        raise ReidkitError(
            "The datasets name different splits, and one split's test identities are another's "
            'training identities. Use --split N, which sets them all.'
        )


def _check_each(
    collection: Any,
    source: Registry,
    where: str,
    supplied: Collection[str] = (),
    extras: Collection[str] = (),
) -> None:
    _check_names(collection, 'type', where)
    for name, entry in entries(collection):
        check_component(entry, source, f'{where}.{name}', supplied, extras)


def _check_names(collection: Any, essential: str, where: str) -> None:
    """A mistyped name opens a new entry, which shows by lacking its ``essential`` key."""
    if not isinstance(collection, Mapping | list | tuple | None):
        raise ReidkitError(f'{where} must be a dict or a list, not {collection!r}.')
    parts = dict(entries(collection)) if isinstance(collection, Mapping) else {}
    whole = [name for name, it in parts.items() if isinstance(it, Mapping) and essential in it]
    for name in parts:
        # Streams and losses become attributes of modules.
        if where in ('streams', 'model.losses') and ('.' in name or hasattr(nn.ModuleDict(), name)):
            raise ReidkitError(f"{where} cannot use the name '{name}', which torch reserves.")
        if name not in whole:
            raise ReidkitError(
                f"{where} has no entry '{name}'. {suggest(name, whole)} "
                f"A new entry needs a '{essential}'."
            )


def _check_runtime(cfg: Config) -> None:
    for key in ('store', 'randomness', 'env_cfg'):
        check_keys(cfg[key], DEFAULTS[key], key)
    for key in ('data_root', 'work_dir', 'load_from'):
        if not isinstance(cfg[key], str | PathLike) and (key, cfg[key]) != ('load_from', None):
            raise ReidkitError(f'{key} must be a path, not {cfg[key]!r}.')
    for key in ('store', 'env_cfg'):
        require_within(key, 0, math.inf, **cfg[key])
    if not isinstance(seed := cfg.randomness.seed, int) or not 0 <= seed < 2**32:
        raise ReidkitError(f'The seed must be an integer from 0 and below 2**32, not {seed!r}.')
    require_choice('log_level', cfg.log_level, ('DEBUG', 'INFO', 'WARNING', 'ERROR'))
    check_component(cfg.visualizer, mm.VISUALIZERS, 'visualizer')
    backends = cfg.visualizer.get('vis_backends')
    _check_each(backends, mm.VISBACKENDS, 'visualizer.vis_backends', ['save_dir'], ['name'])


def _check_model(model: Mapping) -> None:
    check_component(model, registry.MODELS, 'model', supplied=['streams'])
    check_component(model.get('encoder'), registry.MODELS, 'model.encoder')
    _check_each(
        model.get('losses'), registry.LOSSES, 'model.losses', extras=['on', 'weight', 'stream']
    )
    for name, term in entries(model.get('losses')):
        check_arguments(LossTerm, term, f'model.losses.{name}')
    if model.get('memory') is not None:
        check_component(model['memory'], registry.MEMORIES, 'model.memory')


def _check_streams(streams: Mapping) -> None:
    _check_names(streams, 'dataset', 'streams')
    if not any(entries(streams)):
        raise ReidkitError('streams is empty, so there is nothing to train on.')
    for name, stream in entries(streams):
        where = f'streams.{name}'
        check_arguments(Stream, stream, where, supplied=['name', 'data_root'])
        check_component(stream.dataset, registry.DATASETS, f'{where}.dataset', ['data_root'])
        check_component(stream.sampler, registry.SAMPLERS, f'{where}.sampler')
        _check_each(stream.get('augment'), registry.TRANSFORMS, f'{where}.augment', extras=['view'])
        if stream.get('clusterer') is not None:
            check_component(stream.clusterer, registry.CLUSTERERS, f'{where}.clusterer')


def _check_optimisation(cfg: Config) -> None:
    check_optim_wrapper(cfg.optim_wrapper)
    if isinstance(cfg.param_scheduler, Mapping) and 'type' in cfg.param_scheduler:
        cfg.param_scheduler = [cfg.param_scheduler]
    _check_each(
        cfg.param_scheduler,
        mm.PARAM_SCHEDULERS,
        'param_scheduler',
        supplied=['optimizer'],
        extras=['convert_to_iter_based'],
    )


def _check_hooks(hooks: Any, where: str) -> None:
    _check_each(hooks, registry.HOOKS, where, extras=['priority'])
    for name, hook in entries(hooks):
        if instead := _REPLACED_HOOKS.get(hook['type']):
            raise ReidkitError(f"mmengine's {hook['type']} does not suit reidkit's loop. {instead}")
        priority = hook.get('priority', 'NORMAL')
        if priority not in range(101) and str(priority).upper() not in Priority.__members__:
            advice = suggest(str(priority), Priority.__members__)
            raise ReidkitError(f'{where}.{name}.priority is {priority!r}. {advice}')
