"""Images to features to pseudo-labels, before every epoch."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from mmengine.hooks import Hook

from reidkit.ops import on_device, share_blocks
from reidkit.registry import HOOKS
from reidkit.structures import LabelRecord

if TYPE_CHECKING:
    from reidkit.engine import Stream, TrainRunner


@HOOKS.register_module()
class PseudoLabelRefreshHook(Hook):
    """Publishes each stream's ``record``.

    It runs ahead of hooks of normal priority, so they can read or refine the record in their own
    ``before_train_epoch``. Samplers and memories are rebuilt from it after all of them.
    """

    priority = 'HIGH'

    def before_train_epoch(self, runner: 'TrainRunner') -> None:
        for stream in runner.active_streams():
            if not runner.model.needs_features(stream.name):
                continue
            extract = partial(runner.extract, stream.store, modalities=stream.images.modalities)
            with runner.epoch_log.timed('extract'):
                features = runner.model.stream_features(stream.name, extract)
            labels = self.label(runner, stream, features)
            stream.record = LabelRecord(labels, features, stream.cameras)

    def label(self, runner: 'TrainRunner', stream: 'Stream', features: Any) -> Any:
        if stream.clusterer is None:
            return np.array(stream.identities)  # a copy, which hooks may write to
        if getattr(stream.clusterer, 'accepts_cuda', False):
            features = on_device(features, runner.device)
        with runner.epoch_log.timed('cluster'), share_blocks():
            labels = stream.clusterer(features, cameras=stream.cameras)
        for name, value in getattr(stream.clusterer, 'chosen', {}).items():
            runner.epoch_log.scalars[f'{stream.name}/{name}'] = value
        return labels
