"""Turn a folder's images and the device at hand into a config, and a time estimate."""

import math
import timeit
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from reidkit.apis.grouping import EXACT_UP_TO, backend_for
from reidkit.datasets import ImageLoader, ImageSet
from reidkit.datasets.loading import UnreadableImage, upright_size
from reidkit.engine import load_config
from reidkit.errors import ReidkitError
from reidkit.models.saving import load_encoder
from reidkit.registry import MODELS, SAMPLERS

LEAST_IMAGES = 50
_RECIPES = {  # for one modality, and for two
    'cpu': ('best_market_cpu', 'pgm_simulated'),
    'cuda': ('best_market', 'pgm_sysu'),
}
_EPOCHS = {'cpu': 20, 'cuda': 50}
_LEAST_EPOCHS, _MOST_EPOCHS = 4, 100
_LEAST_STEPS = 25
_SMALL_SET = 4000  # images, under which there are too few identities for a GPU's batch
_SMALL_SET_EPOCHS = 10  # by then every image is clustered, and more epochs merge identities
_BUDGET_PLANNED = 0.85  # the rest is for what the estimate misses
REPORT_SECONDS = 15


@dataclass
class Costs:
    """Seconds, measured on this device."""

    step: float
    refresh: float
    before: float
    after: float

    def total(self, epochs: int, steps: int) -> float:
        return self.before + epochs * (self.refresh + steps * self.step) + self.after


def recipe_for(images: ImageSet, dataset: dict, device: str, model: Path | None) -> Config:
    """The shipped recipe for such images, with its input shape and batch fitted to them."""
    groups = {'images': len(images)}
    if images.modalities is not None:
        names, counts = np.unique(images.modalities, return_counts=True)
        groups = {f'{name} images': count for name, count in zip(names, counts, strict=True)}
    for what, count in groups.items():
        if count < LEAST_IMAGES:
            raise ReidkitError(
                f'There are {count} distinct {what}, and learning needs at least {LEAST_IMAGES}: '
                'several each of a dozen identities or more.'
            )
    two_modalities = len(groups) == 2
    best, cfg = (load_config(_RECIPES[device][it]) for it in (0, two_modalities))
    cfg.param_scheduler = best.param_scheduler
    encoder = cfg.model.encoder
    encoder.input_size = input_shape(images, math.prod(encoder.input_size))
    if model is not None:
        _start_from(model, cfg, two_modalities)
    for stream in cfg.streams.values():
        stream.dataset = dataset
        stream.clusterer = dict(best.streams.target.clusterer, backend=backend_for(len(images)))
        stream.augment.crop.padding = round(math.prod(encoder.input_size) ** 0.5 / 18)
    if not two_modalities:
        if len(images) < _SMALL_SET:
            cfg.streams.target.sampler.update(identities=8, instances=4)
            encoder.bn_group_size = 16
        cfg.streams.target.estimate_cameras = images.counts().get('cameras', 0) < 2
    return cfg


def input_shape(images: ImageSet, area: int) -> tuple[int, int]:
    """The images' usual aspect at about ``area`` pixels, in multiples of 16."""
    sizes = []
    for path in _sample(images):
        with suppress(UnreadableImage, OSError):
            sizes.append(upright_size(path))
    if not sizes:
        raise ReidkitError(f'The images cannot be read, such as {images.paths[0]}.')
    aspect = np.median([height / width for height, width in sizes]).clip(1 / 4, 4)
    height, width = (16 * round((area * it) ** 0.5 / 16) for it in (aspect, 1 / aspect))
    return height, width


def measure(cfg: Config, images: ImageSet, test_images: int, device: str) -> Costs:
    encoder = MODELS.build(dict(cfg.model.encoder.to_dict(), pretrained=False)).to(device)
    encoder = encoder.for_modality('visible')
    frozen, loader, sample = encoder.frozen(), ImageLoader(encoder.input_size), _sample(images)
    batch = _images_per_step(cfg)
    pixels = torch.zeros(batch, *encoder.input_size, 3, dtype=torch.uint8)
    block = np.ones((1024, encoder.dim), np.float32)

    def step() -> None:
        encoder(encoder.to_float(pixels)).neck.sum().backward()
        encoder.mean.cpu()  # waits for a GPU

    decode = _seconds(lambda: loader.readable(sample)) / len(sample)
    embed = _seconds(lambda: frozen.extract(pixels.__getitem__, batch)) / batch
    compare = _seconds(lambda: block @ block.copy().T) / len(block) ** 2
    count = len(images)
    refresh = count * (embed + 1e-4) + compare * count * min(count, EXACT_UP_TO) / 2
    report = REPORT_SECONDS + refresh + count * decode + test_images * (3 * embed + 2 * decode)
    # Augmentation, losses and the optimiser add a tenth.
    return Costs(1.1 * _seconds(step), refresh, (count + test_images) * decode, report)


def length_for(
    cfg: Config, images: ImageSet, costs: Costs, device: str, seconds: float | None
) -> Mapping[str, Any]:
    """Overrides for a run that fills ``seconds``, or else has the usual number of epochs."""
    batch = _images_per_step(cfg)
    passes = 0.5 if device == 'cpu' else 2  # over the images, in an epoch
    most = _SMALL_SET_EPOCHS if len(images) < _SMALL_SET else _MOST_EPOCHS
    epochs = min(_EPOCHS[device], most)
    steps = max(_LEAST_STEPS, round(passes * len(images) / batch))
    if seconds is not None:
        spare = _BUDGET_PLANNED * seconds - costs.total(0, 0)
        fitting = int(spare / (costs.refresh + steps * costs.step))
        epochs = min(max(fitting, _LEAST_EPOCHS), most)
        steps = min(steps, int((spare / epochs - costs.refresh) / costs.step))
        if steps < _LEAST_STEPS:
            least = costs.total(_LEAST_EPOCHS, _LEAST_STEPS) / _BUDGET_PLANNED / 60
            raise ReidkitError(
                f'The time budget is too short for {len(images):,} images on this device. Give at '
                f'least {math.ceil(1.2 * least)} minute(s), or fewer images.'
            )
    return {'train_cfg.max_epochs': epochs, 'train_cfg.iters_per_epoch': steps}


def _start_from(model: Path, cfg: Config, two_modalities: bool) -> None:
    encoder = load_encoder(model)
    if encoder.needs_modality != two_modalities:
        raise ReidkitError(
            f'{model} is for {1 + encoder.needs_modality} modalities, and these images have '
            f'{1 + two_modalities}.'
        )
    own = cfg.model.encoder
    kept = dict(bn_group_size=own.bn_group_size)
    own.clear()
    own.update(encoder.describe() | kept)
    cfg.load_from = str(model.absolute())


def _images_per_step(cfg: Config) -> int:
    return sum(SAMPLERS.build(it.sampler).batch_size for it in cfg.streams.values())


def _sample(images: ImageSet) -> list[str]:
    return images.paths[:: math.ceil(len(images) / 128)]


def _seconds(work: Callable[[], object]) -> float:
    """The best of three, of which the first warms up."""
    return min(timeit.repeat(work, number=1, repeat=3))
