"""Fit the BN statistics to the training images before anything is clustered."""

from typing import TYPE_CHECKING

import torch
from mmengine.hooks import Hook

from reidkit.engine.distributed import average_norm_statistics, batch_norms
from reidkit.engine.randomness import generator_at
from reidkit.errors import ReidkitError, require_whole
from reidkit.registry import HOOKS

if TYPE_CHECKING:
    from reidkit.engine import TrainRunner


@HOOKS.register_module()
class NormStatisticsHook(Hook):
    """Before the first epoch, sets the BN statistics to their mean over some random ``batches``.

    Without it, the first clusters and memories come from features that are not centred, unlike
    those trained on. A long run outgrows that, and a short one does not.
    """

    priority = 'VERY_HIGH'  # ahead of the refresh

    def __init__(self, batches: int = 16) -> None:
        require_whole(self, 1, batches=batches)
        self.batches = batches

    def before_train(self, runner: 'TrainRunner') -> None:
        if runner.encoder is not runner.model.encoder:
            raise ReidkitError('NormStatisticsHook would not reach the teacher that is clustered.')

    @torch.no_grad()
    def before_train_epoch(self, runner: 'TrainRunner') -> None:
        if runner.epoch:
            return
        momenta = {norm: norm.momentum for norm in batch_norms(runner.model)}
        rng = generator_at(runner.seed, 'norm statistics')
        for stream in runner.streams.values():
            stream.plan_idle_epoch(self.batches, rng)
        for step in range(self.batches):
            for norm in momenta:
                norm.momentum = 1 / (step + 1)
            # At weight 0, a batch only passes through the encoder.
            runner.model(
                {
                    name: stream.batch(step, rng, runner.model.encoder)._replace(weight=0)
                    for name, stream in runner.streams.items()
                }
            )
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        average_norm_statistics(runner.model)
