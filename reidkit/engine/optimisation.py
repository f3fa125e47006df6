"""Check and build a run's optimiser and schedulers, and keep them fitted to the model."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.registry import OPTIMIZERS
from mmengine.runner import Runner
from torch import nn

from reidkit.engine.distributed import AveragingOptimWrapper
from reidkit.errors import ReidkitError
from reidkit.models.reid_model import is_rebuilt
from reidkit.settings import check_arguments, check_component, check_keys, entries

_CLIPPERS: dict[str, Any] = {
    'norm': torch.nn.utils.clip_grad_norm_,
    'value': torch.nn.utils.clip_grad_value_,
}
_PARAMWISE = (
    'custom_keys',
    'bias_lr_mult',
    'bias_decay_mult',
    'norm_decay_mult',
    'dwconv_decay_mult',
    'flat_decay_mult',
    'bypass_duplicate',
)


def check_optim_wrapper(wrapper: Mapping) -> None:
    check_keys(wrapper, ['optimizer', 'paramwise_cfg', 'clip_grad'], 'optim_wrapper')
    _optimiser_class(wrapper.get('optimizer'))
    if (clipping := wrapper.get('clip_grad')) is not None:
        where = 'optim_wrapper.clip_grad'
        check_keys(clipping, ['type', 'max_norm', 'norm_type', 'clip_value'], where)
        settings = dict(clipping)
        kind = settings.pop('type', 'norm')
        check_keys({kind: None}, _CLIPPERS, f'{where}.type')
        check_arguments(_CLIPPERS[kind], settings, where, supplied=['parameters'])
    check_keys(wrapper.get('paramwise_cfg') or {}, _PARAMWISE, 'optim_wrapper.paramwise_cfg')


def _optimiser_class(settings: Any) -> Callable:
    return check_component(settings, OPTIMIZERS, 'optim_wrapper.optimizer', ['params'])


def build_optimisation(runner: Runner) -> None:
    """Set the runner's ``optim_wrapper`` and ``param_schedulers`` from its config."""
    wrapper = runner.cfg.optim_wrapper.to_dict()
    optimiser = wrapper['optimizer']
    kind = _optimiser_class(optimiser)
    # Fused SGD fails when only some parameters have momentum, as after a head is rebuilt.
    fusable = 'fused' in inspect.signature(kind).parameters and kind is not torch.optim.SGD
    if fusable and 'foreach' not in optimiser:
        optimiser.setdefault('fused', True)

    where = 'optim_wrapper.paramwise_cfg.custom_keys'
    for key, factors in entries((wrapper.get('paramwise_cfg') or {}).get('custom_keys')):
        check_keys(factors, ['lr_mult', 'decay_mult', *optimiser], f'{where}.{key}')
        if not any(key in name for name, _ in runner.model.named_parameters()):
            raise ReidkitError(f"{where}: no parameter has '{key}' in its name.")

    schedulers = [scheduler for _, scheduler in entries(runner.cfg.param_scheduler)]
    if any(scheduler.get('step_size', 1) < 1 for scheduler in schedulers):
        raise ReidkitError("A scheduler's step_size must be at least 1.")
    try:
        runner.optim_wrapper = runner.build_optim_wrapper(dict(wrapper, type=AveragingOptimWrapper))
        runner.param_schedulers = runner.build_param_scheduler(schedulers)
    except (ValueError, TypeError, AssertionError) as error:
        raise ReidkitError(f'Bad optim_wrapper or param_scheduler: {error}') from error


@contextmanager
def adopting_new_parameters(model: nn.Module, optimiser: torch.optim.Optimizer) -> Iterator[None]:
    """Parameters that are replaced or resized inside are trained on, from a fresh state.

    The optimiser would otherwise miss the first kind, and a fused one write past the second.
    """
    before = {name: (it, it.data) for name, it in model.named_parameters()}
    yield
    groups = [group['params'] for group in optimiser.param_groups]
    slots = {it: (group, at) for group in groups for at, it in enumerate(group)}
    for name, parameter in model.named_parameters():
        if name not in before or before[name][0] not in slots:
            if is_rebuilt(name) and parameter.requires_grad and parameter not in slots:
                raise ReidkitError(
                    f'The parameter {name} is newer than the optimiser, so it is not trained. '
                    'Create it in __init__, as nn.Parameter(torch.empty(0)) if its size is unknown.'
                )
            continue
        old, data = before[name]
        replaced = parameter not in slots
        renewed = is_rebuilt(name) and parameter.data_ptr() != data.data_ptr()
        if replaced or renewed or parameter.shape != data.shape:
            optimiser.state.pop(old, None)
            parameter.data, parameter.grad = parameter.data.to(data), None
        if replaced:
            group, at = slots[old]
            group[at] = parameter
