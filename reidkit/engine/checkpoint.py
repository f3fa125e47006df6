"""Save a run after an epoch and continue it exactly.

A checkpoint holds tensors and builtins only, so that opening it needs no unpickling of objects.
"""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from reidkit.engine.provenance import check_same_recipe, plain_config
from reidkit.errors import ReidkitError
from reidkit.files import atomic_write
from reidkit.models.reid_model import ReIDModel, is_rebuilt
from reidkit.models.safe_files import CHECKPOINT_FORMAT, FORMAT_VERSION, read_own_file

if TYPE_CHECKING:
    from reidkit.engine.train_runner import TrainRunner

_ARRAY, _ON_DEVICE = '__ndarray__', '__on_device__'


def capture(runner: 'TrainRunner') -> dict[str, Any]:
    encoder = runner.model.test_encoder
    checkpoint = dict(
        format=CHECKPOINT_FORMAT,
        version=FORMAT_VERSION,
        meta=dict(epoch=runner.epoch, iter=runner.iter),
        config=plain_config(runner.cfg),
        data=runner.describe_streams(),
        history=runner.history,
        # The encoder's tensors share storage with the model's, so they are written once.
        encoder=encoder.describe(),
        encoder_state_dict=encoder.state_dict(),
        state_dict=runner.model.state_dict(),
        loss_weights={name: term.weight for name, term in runner.model.losses.items()},
        optimizer=runner.optim_wrapper.state_dict(),
        streams={name: stream.state_dict() for name, stream in runner.streams.items()},
        hooks={name: hook.state_dict() for name, hook in _stateful_hooks(runner).items()},
    )
    runner.call_hook('before_save_checkpoint', checkpoint=checkpoint)
    return checkpoint


def restore(runner: 'TrainRunner', checkpoint: dict[str, Any]) -> None:
    checkpoint = _decode(checkpoint, runner.device)
    check_same_recipe(checkpoint, plain_config(runner.cfg), runner.describe_streams())
    runner.call_hook('after_load_checkpoint', checkpoint=checkpoint)
    loop = runner.train_loop
    loop.epoch, loop.iter = checkpoint['meta']['epoch'], checkpoint['meta']['iter']
    if loop.epoch > loop.max_epochs:
        raise ReidkitError(f'The run has done {loop.epoch} epochs, past train_cfg.max_epochs.')
    runner.history = checkpoint['history']
    _load_model(runner.model, checkpoint['state_dict'])
    loop.resumed_loss_weights = checkpoint.get('loss_weights', {})
    _load_optimiser(runner, checkpoint)
    for name, stream in runner.streams.items():
        stream.load_state_dict(checkpoint['streams'][name])
    for name, hook in _stateful_hooks(runner).items():
        hook.load_state_dict(checkpoint['hooks'][name])


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    # torch reports a failed write as an internal error, so the bytes pass through Python.
    buffer = io.BytesIO()
    torch.save(_encode(checkpoint, 'checkpoint'), buffer)
    with atomic_write(path) as file:
        file.write(buffer.getbuffer())


def read_checkpoint(path: Path) -> dict[str, Any]:
    checkpoint = read_own_file(path, CHECKPOINT_FORMAT)
    for part in ('meta', 'config', 'data', 'state_dict', 'optimizer', 'streams', 'hooks'):
        if not isinstance(checkpoint.get(part), dict):
            raise ReidkitError(f"{path} is damaged: its '{part}' is not what reidkit writes.")
    return checkpoint


def _stateful_hooks(runner: 'TrainRunner') -> dict[str, Any]:
    hooks = [hook for hook in runner.hooks if hasattr(hook, 'state_dict')]
    return {f'{index}.{type(hook).__name__}': hook for index, hook in enumerate(hooks)}


def _load_model(model: ReIDModel, weights: Mapping[str, Any]) -> None:
    # Memories, classifiers and some losses take their tensors from a clustering.
    own, modules = model.state_dict(keep_vars=True), dict(model.named_modules())
    for name, saved in weights.items():
        tensor, (owner, _, attribute) = own.get(name), name.rpartition('.')
        if not torch.is_tensor(saved):
            continue
        if name not in own and is_rebuilt(name) and owner in modules:
            modules[owner].register_buffer(attribute, saved.to(model.encoder.device))
        elif torch.is_tensor(tensor) and (is_rebuilt(name) or not tensor.numel()):
            _lay_out_like(saved, tensor)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise ReidkitError(f'The checkpoint does not fit the model: {error}') from error


def _lay_out_like(saved: torch.Tensor, tensor: torch.Tensor) -> None:
    """The strides count too, because a fused optimiser's moments must share them."""
    if (tensor.shape, tensor.stride(), tensor.dtype) != (saved.shape, saved.stride(), saved.dtype):
        tensor.data = torch.empty_like(saved, device=tensor.device)


def _load_optimiser(runner: 'TrainRunner', checkpoint: dict[str, Any]) -> None:
    loop, optimiser = runner.train_loop, checkpoint['optimizer']
    # Schedules are replayed, not restored, so that they stretch when a run is made longer.
    steps = [it for it in runner.param_schedulers if not it.by_epoch] * loop.iters_per_epoch
    steps += [it for it in runner.param_schedulers if it.by_epoch]
    with warnings.catch_warnings(action='ignore'):  # that the optimiser has not stepped
        for scheduler in steps * loop.epoch:
            scheduler.step()
    if checkpoint['config']['train_cfg']['max_epochs'] != loop.max_epochs:
        optimiser = {**runner.optim_wrapper.state_dict(), 'state': optimiser['state']}
    runner.optim_wrapper.load_state_dict(optimiser)


def _encode(value: Any, where: str) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in 'biuf':
        return {_ARRAY: torch.from_numpy(value.copy())}
    if isinstance(value, Mapping):
        return {_encode(key, where): _encode(it, f'{where}.{key}') for key, it in value.items()}
    for sequence in (list, tuple, set):
        if isinstance(value, sequence):
            return sequence(_encode(item, where) for item in value)
    if isinstance(value, torch.Tensor):
        # Modules and optimisers put their tensors back on the device, but hooks may not.
        moves = not value.is_cpu and where.startswith('checkpoint.hooks')
        return {_ON_DEVICE: value.detach()} if moves else value.detach()
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ReidkitError(
        f'{where} holds a {type(value).__name__}, which could not be loaded safely. State must be '
        'tensors, numeric arrays, numbers and strings, in dicts, lists, tuples and sets.'
    )


def _decode(value: Any, device: torch.device) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_decode(item, device) for item in value)
    if not isinstance(value, dict):
        return value
    if _ARRAY in value:
        return value[_ARRAY].numpy()
    if _ON_DEVICE in value:
        return value[_ON_DEVICE].to(device)
    return {key: _decode(item, device) for key, item in value.items()}
