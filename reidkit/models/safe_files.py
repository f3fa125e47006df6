"""Read weights, models and checkpoints without running any code from them."""

import json
import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor

from reidkit.errors import ReidkitError

MODEL_FORMAT = 'reidkit-model'
CHECKPOINT_FORMAT = 'reidkit-checkpoint'
FORMAT_VERSION = 1


def read_file(path: Path) -> dict[str, Any]:
    """The contents of a safetensors or torch file, told apart by content and not by name.

    A safetensors file gives its tensors under 'state_dict', beside its reidkit metadata if any.
    """
    # Names are only a clue for the message: a model may be renamed to anything.
    mistaken = path.is_dir() or path.name == 'last_checkpoint' or path.suffix == '.onnx'
    advice = " Give a run's model.safetensors or epoch_N.pth." if mistaken else ''
    try:
        with path.open('rb') as file:
            head = file.read(9)
    except OSError as error:
        raise ReidkitError(f'Cannot open {path}: {error.strerror}.{advice}') from error
    try:
        contents = _read_safetensors(path) if head[8:] == b'{' else _read_torch(path)
    except pickle.UnpicklingError as error:
        raise ReidkitError(
            f'{path} was refused: it is not a weights file, or it holds pickled objects that '
            f'could run code.{advice}'
        ) from error
    except Exception as error:  # damaged bytes raise errors of many types
        raise ReidkitError(
            f'{path} is truncated, damaged or not a weights file.{advice}'
        ) from error
    if not isinstance(contents, dict):
        raise ReidkitError(f'{path} is a foreign file: it holds no named weights.')
    return contents


def read_tensors(path: Path) -> dict[str, Tensor]:
    """A backbone's weights, from timm, torchvision, a training script or a reidkit model."""
    contents = read_file(path)
    weights = contents.get('state_dict', contents)
    if not isinstance(weights, Mapping) or not all(map(torch.is_tensor, weights.values())):
        raise ReidkitError(f'{path} is a foreign file: it holds no named weights.')
    if not weights:
        raise ReidkitError(f'{path} holds no weights.')
    if contents.get('format') == MODEL_FORMAT:
        parts = (name.partition('backbone.') for name in weights)
        return {own: weights[prefix + own] for before, prefix, own in parts if not before}
    return {name.removeprefix('module.'): tensor for name, tensor in weights.items()}


def read_own_file(path: Path, *formats: str) -> dict[str, Any]:
    """A file that reidkit wrote in one of ``formats``."""
    contents = read_file(path)
    if contents.get('format') not in formats:
        wanted = ' or '.join(name.replace('-', ' ') for name in formats)
        raise ReidkitError(
            f'{path} is a foreign file, not a {wanted}. '
            "A backbone's own weights go in model.encoder.pretrained."
        )
    if contents.get('version') != FORMAT_VERSION:
        raise ReidkitError(
            f'{path} has format version {contents.get("version")}, and this reidkit reads '
            f'version {FORMAT_VERSION}. Upgrade reidkit.'
        )
    return contents


def check_fit(
    given: Mapping[str, Any], wanted: Mapping[str, Any], path: Path | str, network: str
) -> None:
    """Compare weights' shapes by name. Loading just those that fit would give a false score."""
    misfits = {
        'missing': [name for name in wanted if name not in given],
        'unexpected': [name for name in given if name not in wanted],
        'of another shape': [
            name for name in wanted if given.get(name, wanted[name]) != wanted[name]
        ],
    }
    found = [f'{len(names)} {how} (such as {names[0]})' for how, names in misfits.items() if names]
    if found:
        raise ReidkitError(f'The weights in {path} do not fit {network}: {", ".join(found)}.')


def _read_safetensors(path: Path) -> dict[str, Any]:
    with safetensors.safe_open(path, 'pt') as file:
        header = json.loads((file.metadata() or {}).get('reidkit', '{}'))
        names = file.keys()
        return {**header, 'state_dict': {name: file.get_tensor(name) for name in names}}


def _read_torch(path: Path) -> Any:
    # An open file keeps torch from choosing a reader by the name's suffix.
    with path.open('rb') as file, warnings.catch_warnings(action='ignore'):
        return torch.load(file, map_location='cpu', weights_only=True)
