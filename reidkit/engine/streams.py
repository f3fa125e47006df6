"""A stream: a named set of training images, labelled or not, and the batches drawn from it."""

import hashlib
import inspect
import logging
import math
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast_object_list
from mmengine.logging import print_log

from reidkit.datasets import Augmentation, BatchRandom, ImageLoader, ImageSet, ImageStore
from reidkit.datasets.transforms.augmentation import OnOneView, Transform
from reidkit.engine.distributed import my_share
from reidkit.errors import ReidkitError, require_choice, require_within, some_of
from reidkit.models import Encoder
from reidkit.ops import (
    describe_backgrounds,
    group_backgrounds,
    map_blocks,
    outliers_as_classes,
    to_numpy,
)
from reidkit.registry import CLUSTERERS, DATASETS, SAMPLERS, TRANSFORMS
from reidkit.settings import check_component, entries
from reidkit.structures import Batch, LabelRecord, require_modality

_TWINS = ('same_images', 'other_images')


class Stream:
    """With a ``clusterer`` the stream is unlabelled: its dataset's identities are never read.

    Args:
        modality: Take only the dataset's 'visible' or 'infrared' images.
        keep_outliers: Train on each outlier as a class of its own.
        twin: Give every batch a second one, of the 'same_images' augmented anew or of
            'other_images'.
        forward_when_idle: At weight 0, still pass random batches through the encoder, so that its
            BN statistics see this stream.
        estimate_cameras: Ignore the dataset's cameras, and take images with a similar background
            to share one.

    Attributes:
        weight: Scales the stream's losses. At 0 it sits the epoch out.
        record: This epoch's labels. Until the refresh replaces it, it holds last epoch's, without
            features.
    """

    store: ImageStore
    _plans: list[np.ndarray]  # the epoch's batches, and their twins
    _labels: np.ndarray

    def __init__(
        self,
        name: str,
        data_root: str,
        dataset: dict,
        sampler: dict,
        augment: dict | list | None = None,
        clusterer: dict | None = None,
        weight: float = 1.0,
        keep_outliers: bool = False,
        twin: str | None = None,
        forward_when_idle: bool = False,
        modality: str | None = None,
        estimate_cameras: bool = False,
    ) -> None:
        require_within(f'streams.{name}', 0, math.inf, weight=weight)
        if twin is not None:
            require_choice('twin', twin, _TWINS)
        self.name, self.weight, self.twin, self.modality = name, weight, twin, modality
        self.keep_outliers, self.forward_when_idle = keep_outliers, forward_when_idle
        self.estimate_cameras = estimate_cameras
        self.sampler = SAMPLERS.build(sampler)
        self.augment = Augmentation(self._transform(**step) for _, step in entries(augment))
        self.clusterer: Any = None if clusterer is None else CLUSTERERS.build(clusterer)
        self.dataset = DATASETS.build(dataset, default_args=dict(data_root=data_root))
        self.images = self._own_images(self.dataset.train_set())
        self.record: LabelRecord | None = None
        if self.clusterer is None and self.images.ids is None:
            raise ReidkitError(
                f"The images of stream '{name}' have no identities, or only some do. Give it a "
                f'labelled dataset, or set streams.{name}.clusterer.'
            )

    def open(self, loader: ImageLoader, max_gb: float) -> None:
        """Decode the images, and leave out those that cannot be read."""
        self.store = ImageStore(self.images.paths, loader, max_gb)
        if self.store.unreadable:
            print_log(
                f"Stream '{self.name}' skips {len(self.store.unreadable)} unreadable file(s): "
                f'{some_of(self.store.unreadable)}',
                logger='current',
                level=logging.WARNING,
            )
        self.images = self.images.select(self.store.kept)
        if len(self.images) < 2:
            raise ReidkitError(f"Stream '{self.name}' has fewer than two readable images.")
        self._names_digest = _digest_of_names(self.images)
        if self.estimate_cameras:
            self.images = replace(self.images, cameras=_estimated_cameras(self.store))
        self.cameras = _numbered(self.images.cameras)
        self.identities = _numbered(self.images.ids) if self.clusterer is None else None
        self.end_epoch()
        if hasattr(self.clusterer, 'check'):
            self.clusterer.check(len(self.images), self.sampler.identities)

    @property
    def num_identities(self) -> int | None:
        return None if self.identities is None else int(self.identities.max()) + 1

    def describe(self) -> dict[str, Any]:
        return {
            **self.dataset.describe(),
            **self.images.counts(),
            'labelled': self.clusterer is None,
            'cameras_estimated': self.estimate_cameras,
            'skipped_files': self.store.unreadable,
            'file_names_sha256': self._names_digest,
        }

    def plan_epoch(self, iterations: int, rng: np.random.Generator) -> LabelRecord:
        """Settle the labels that the hooks left, and draw the epoch's batches from them."""
        if self.record is None:
            raise ReidkitError(
                f"Stream '{self.name}' has no labels: add a PseudoLabelRefreshHook to `hooks`."
            )
        # A third party's clusterer or hook need not give every process the same answer.
        agreed = [to_numpy(self.record.labels)]
        broadcast_object_list(agreed)
        self._labels = self.record.labels = self._settled(agreed[0])
        self._plan(lambda: self.sampler(self._labels, self.cameras, iterations, rng))
        return self.record

    def plan_idle_epoch(self, iterations: int, rng: np.random.Generator) -> None:
        self._labels = np.full(len(self.images), -1)
        self._plan(
            lambda: rng.integers(len(self.images), size=(iterations, self.sampler.batch_size))
        )

    def batch(self, step: int, rng: np.random.Generator, encoder: Encoder) -> Batch:
        first, *twin = (self._batch(plan[step], rng, encoder) for plan in self._plans)
        return first._replace(twin=next(iter(twin), None))

    def state_dict(self) -> dict[str, Any]:
        state = dict(weight=self.weight, labels=self.record and self.record.labels)
        if hasattr(self.clusterer, 'state_dict'):
            state['clusterer'] = self.clusterer.state_dict()
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weight = state['weight']
        if state['labels'] is not None:
            self.record = LabelRecord(state['labels'], cameras=self.cameras)
        if 'clusterer' in state:
            self.clusterer.load_state_dict(state['clusterer'])

    def _transform(self, **settings: Any) -> Transform:
        kind = check_component(settings, TRANSFORMS, 'transform', extras=['view'])
        its_own = 'view' in inspect.signature(kind).parameters
        view = None if its_own else settings.pop('view', None)
        transform = TRANSFORMS.build(settings)
        return transform if view is None else OnOneView(transform, view, self.sampler.views)

    def _own_images(self, images: ImageSet) -> ImageSet:
        if self.modality is None:
            return images
        require_modality(self.modality)
        if images.modalities is None or self.modality not in images.modalities:
            raise ReidkitError(
                f"Stream '{self.name}' takes the {self.modality} images of its dataset, and "
                f'{self.dataset.describe()["name"]} marks none as such.'
            )
        return images.select(np.flatnonzero(images.modalities == self.modality))

    def _plan(self, draw: Callable[[], np.ndarray]) -> None:
        self._plans = [draw()]
        if self.twin is not None:
            self._plans.append(self._plans[0] if self.twin == 'same_images' else draw())

    def _batch(self, indices: np.ndarray, rng: np.random.Generator, encoder: Encoder) -> Batch:
        share = my_share(len(indices))
        images = encoder.to_float(self.store[indices[share]])
        return Batch(
            self.augment(images, BatchRandom(rng, len(indices), share), encoder.normalise),
            torch.from_numpy(indices),
            torch.from_numpy(self._labels[indices]),
            None if self.cameras is None else torch.from_numpy(self.cameras[indices]),
            self.weight,
            modality=self.modality,
        )

    def end_epoch(self) -> None:
        if self.identities is not None:
            self.record = LabelRecord(self.identities.copy(), cameras=self.cameras)
        elif self.record is not None:
            # Features are too large to checkpoint, and a resumed run must see what this one does.
            self.record = replace(self.record, features=None)

    def _settled(self, labels: np.ndarray) -> np.ndarray:
        if labels.shape != (len(self.images),) or labels.dtype.kind not in 'iu':
            raise ReidkitError(
                f"The labels of stream '{self.name}' must be {len(self.images)} integers, not "
                f'{labels.dtype} of shape {labels.shape}. Check its clusterer and hooks.'
            )
        labels = outliers_as_classes(labels) if self.keep_outliers else labels
        inliers = labels >= 0
        classes, renumbered = np.unique(labels[inliers], return_inverse=True)
        found = f"Stream '{self.name}' has {len(classes)} class(es) in {len(labels)} images"
        if len(classes) < 2:
            default = 'Check its labels.' if self.clusterer is None else 'Change its clusterer.'
            advice = getattr(self.clusterer, 'advice', default)
            where = '' if self.clusterer is None else f' See streams.{self.name}.clusterer.'
            raise ReidkitError(f'{found}, and training needs two. {advice}{where}')
        if len(classes) < self.sampler.identities:
            print_log(f'{found}, so classes repeat within a batch.', 'current', logging.WARNING)
        settled = np.full(len(labels), -1)
        # Real identities keep their numbers, which a classifier's rows stand for.
        settled[inliers] = labels[inliers] if self.clusterer is None else renumbered
        return settled


def _digest_of_names(images: ImageSet) -> str:
    """It stays the same when the dataset is moved."""
    if images.modalities is None:
        names = [os.path.basename(path) for path in images.paths]
    else:  # these sets repeat their names in every identity's folder
        root = os.path.commonpath(images.paths)
        names = [path[len(root) + 1 :] for path in images.paths]
    return hashlib.sha256(os.fsencode('\n'.join(names))).hexdigest()


def _estimated_cameras(store: ImageStore) -> np.ndarray:
    def describe(block: slice) -> np.ndarray:
        return describe_backgrounds(store[np.arange(block.start, block.stop)])

    return group_backgrounds(np.concatenate(map_blocks(describe, len(store), 512, 'Backgrounds')))


def _numbered(names: np.ndarray | None) -> np.ndarray | None:
    return None if names is None else np.unique(names, return_inverse=True)[1]
