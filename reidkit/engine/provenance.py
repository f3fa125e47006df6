"""What a result came from, and whether a resumed run still comes from the same."""

import json
import platform
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import get_world_size

from reidkit.errors import ReidkitError, some_of
from reidkit.models import Encoder
from reidkit.models.precision import backbone_dtype
from reidkit.settings import NAMED_PARTS, entries

_LIBRARIES = ('reidkit', 'torch', 'timm', 'mmengine', 'mmcv', 'numpy', 'cv2', 'PIL')
# Settings that may change when a run resumes, because its next step does not depend on them.
_FREE_ON_RESUME = (
    '*data_root',
    'work_dir',
    'load_from',
    'log_level',
    'custom_imports.*',
    'env_cfg.*',
    'store.*',
    'test',
    'test.*',
    'visualizer.*',
    'model.encoder.pretrained',
    'train_cfg.max_epochs',
    'train_cfg.keep_checkpoints',
)


def plain_config(cfg: Config) -> dict[str, Any]:
    return json.loads(json.dumps(cfg.to_dict(), default=str))


def environment(encoder: Encoder) -> dict[str, Any]:
    device = encoder.device
    return dict(
        device=torch.cuda.get_device_name(device) if device.type == 'cuda' else device.type,
        precision=str(backbone_dtype(encoder.precision, device)).removeprefix('torch.'),
        processes=get_world_size(),
        threads=torch.get_num_threads(),
        versions={
            'python': platform.python_version(),
            **{name: str(import_module(name).__version__) for name in _LIBRARIES},
        },
    )


def check_same_recipe(
    checkpoint: Mapping[str, Any], config: Mapping[str, Any], data: Mapping[str, Any]
) -> None:
    before, now = dict(_leaves(checkpoint['config'])), dict(_leaves(config))
    changes = [
        f'{key} was {before.get(key, "unset")} and is {now.get(key, "unset")}'
        for key in sorted(before.keys() | now.keys())
        if before.get(key) != now.get(key)
        and not any(fnmatchcase(key, free) for free in _FREE_ON_RESUME)
    ]
    changes += [
        f"stream '{name}' has other files ({saved['images']} then, {data[name]['images']} now)"
        for name, saved in checkpoint['data'].items()
        if name in data and saved['file_names_sha256'] != data[name]['file_names_sha256']
    ]
    if changes:
        raise ReidkitError(
            f'Cannot resume, because the run has changed: {some_of(changes)}. Restore that, or '
            'start from its weights in another --work-dir with --cfg-options load_from=CHECKPOINT, '
            "or fit's --model."
        )


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield '.'.join(path), value
        return
    if isinstance(value, dict) and path and path[-1] in NAMED_PARTS:
        in_use = [name for name, _ in entries(value)]
        yield f'the order of {".".join(path)}', in_use or None
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, str(key)))
