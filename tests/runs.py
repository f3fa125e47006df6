"""Short runs of the shipped configs. A new `*_demo` config joins every test that uses DEMOS."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from miniatures import write_miniature
from safetensors.torch import load_file

from reidkit.datasets import SyntheticPeople
from reidkit.engine import TrainRunner, load_config
from reidkit.models import Encoder
from reidkit.models.saving import save_encoder
from reidkit.settings import entries
from reidkit.shipped import shipped_configs

ROOT = Path(__file__).parents[1]
DEMOS = [name for name in shipped_configs() if name.endswith('_demo')]
each_demo = pytest.mark.parametrize('demo', DEMOS)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')

TINY_BACKBONE = dict(
    backbone='resnet10t',
    pretrained=False,
    backbone_args=dict(channels=(8, 8, 16, 16), stem_width=8),
)


def tiny_encoder(**settings):
    torch.manual_seed(0)
    return Encoder(**{**TINY_BACKBONE, 'input_size': (64, 32), 'precision': 'float32', **settings})


def write_crops(folder, name='{identity}_c{camera}_{number}.png', **settings):
    """A small synthetic training set, as a user's folder. Returns the files' paths."""
    settings = dict(train_identities=12, test_identities=1, images_per_identity=8) | settings
    images, paths = SyntheticPeople(**settings).train_set(), []
    for number, path in enumerate(images.paths):
        modality = None if images.modalities is None else images.modalities[number]
        fields = dict(identity=images.ids[number], camera=images.cameras[number], modality=modality)
        paths.append(folder / name.format(number=number, **fields))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, paths[-1])
    return paths


def tiny_model(path, **settings):
    save_encoder(tiny_encoder(**settings), path)
    return path


def short_options(config, epochs=2, iters=3):
    """Overrides that cut a demo to a few steps on a smaller synthetic set."""
    options = {
        'train_cfg.max_epochs': epochs,
        'train_cfg.iters_per_epoch': iters,
        'model.encoder.precision': 'float32',
    }
    cfg = load_config(config)
    streams = cfg.streams
    if 'weighting' in cfg.hooks:  # the source alone, two joint epochs, then the target alone
        options |= {'hooks.weighting.start': 1, 'hooks.weighting.end': 3}
        options |= {'hooks.weighting.weights': (0.8, 0.5)}
    if 'cross_modal' in cfg.hooks:  # barely trained, the modalities have no close pair of images
        options |= {'hooks.cross_modal.start': 1}
        if cfg.hooks.cross_modal.type == 'CrossModalAggregationHook':
            options |= {'hooks.cross_modal.threshold': 0.1}
    for name, stream in entries(streams):
        # Or the few, barely trained people all merge.
        if isinstance((stream.get('clusterer') or {}).get('k1'), int):
            options |= {f'streams.{name}.clusterer.k1': 8, f'streams.{name}.clusterer.k2': 3}
    for owner in ['test', *(f'streams.{name}' for name, _ in entries(streams))]:
        options |= {f'{owner}.dataset.train_identities': 20, f'{owner}.dataset.test_identities': 6}
    return options


def short_runner(config, work_dir, options=None, *, epochs=2, iters=3, resume=False, hooks=()):
    options = {**short_options(config, epochs, iters), 'work_dir': str(work_dir), **(options or {})}
    runner = TrainRunner(load_config(config, options), resume)
    for hook in hooks:
        runner.register_hook(hook)
    return runner


def miniature_config(name, folder, options=None):
    """A paper's config with a tiny network, for one step on miniatures of its datasets."""
    cfg = load_config(name)
    small = {f'model.encoder.{key}': value for key, value in TINY_BACKBONE.items()}
    small |= {'model.encoder.input_size': (32, 16), 'data_root': str(folder / 'data')}
    small |= {'train_cfg.max_epochs': 1, 'train_cfg.iters_per_epoch': 1, 'work_dir': str(folder)}
    for name, stream in entries(cfg.streams):
        if 'k1' in (clusterer := stream.get('clusterer') or {}):
            small[f'streams.{name}.clusterer'] = dict(k1=6, k2=2)
        elif 'steps' in clusterer:
            small[f'streams.{name}.clusterer'] = dict(merge_percent=0.07, steps=8)
    if 'weighting' in cfg.hooks:
        small['hooks.weighting.start'] = 0
    if 'cross_modal' in cfg.hooks:
        small['hooks.cross_modal.start'] = 0
    if not (folder / 'data').exists():
        for kind in {it.dataset.type for it in [cfg.test, *cfg.streams.values()]}:
            write_miniature(kind, folder / 'data')
    return load_config(cfg.filename, small | (options or {}))


def as_flags(options):
    return ['--cfg-options', *(f'{key}={value}' for key, value in options.items())]


def start(*command, cwd=None, **variables):
    """Start a process on the CPU that can import reidkit and these helpers."""
    paths = [ROOT, ROOT / 'tests', *filter(None, [variables.pop('PYTHONPATH', None)])]
    variables |= dict(
        PYTHONPATH=os.pathsep.join(map(str, paths)), PYTHON=sys.executable, CUDA_VISIBLE_DEVICES=''
    )
    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def start_reidkit(*arguments, **settings):
    return start(sys.executable, '-m', 'reidkit', *arguments, **settings)


def finish(process, succeeds=True):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.terminate()
    assert (process.returncode == 0) == succeeds, output
    return output


def free_port():
    with socket.socket() as listener:
        listener.bind(('127.0.0.1', 0))
        return listener.getsockname()[1]


def assert_same_model(work_dir, other_work_dir):
    ours, theirs = (load_file(Path(it, 'model.safetensors')) for it in (work_dir, other_work_dir))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
