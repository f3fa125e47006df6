"""The one training loop. It knows streams and hooks, and nothing of any method."""

import time
from typing import TYPE_CHECKING, Any

import torch
from mmengine.runner import BaseLoop
from torch import Tensor

from reidkit.engine.distributed import average_norm_statistics
from reidkit.engine.epoch_log import EpochLog
from reidkit.engine.optimisation import adopting_new_parameters
from reidkit.engine.randomness import generator_at, seed_globals_at
from reidkit.engine.streams import Stream
from reidkit.errors import ReidkitError, require_whole
from reidkit.ops.blocks import progress

if TYPE_CHECKING:
    from reidkit.engine.train_runner import TrainRunner

_STEPS_BETWEEN_GPU_CHECKS = 50
_SECONDS_BETWEEN_LOG_LINES = 60


class StreamLoop(BaseLoop):
    """Epochs of a fixed length, whatever the clustering returns.

    Args:
        max_epochs: How many epochs to train.
        iters_per_epoch: Optimiser steps in each.
        keep_checkpoints: How many of the newest checkpoints stay on disk.
    """

    runner: 'TrainRunner'

    def __init__(
        self,
        runner: 'TrainRunner',
        max_epochs: int,
        iters_per_epoch: int,
        keep_checkpoints: int = 2,
    ) -> None:
        require_whole('train_cfg', 1, max_epochs=max_epochs, iters_per_epoch=iters_per_epoch)
        require_whole('train_cfg', 1, keep_checkpoints=keep_checkpoints)
        # mmengine's schedulers and hooks take an epoch's length from the loop's data loader.
        super().__init__(runner, range(iters_per_epoch))
        self.max_epochs, self.iters_per_epoch = max_epochs, iters_per_epoch
        self.max_iters = max_epochs * iters_per_epoch
        self.keep_checkpoints = keep_checkpoints
        self.epoch = self.iter = 0  # how many are finished
        self.stop_training = False
        self.resumed_loss_weights: dict[str, float] = {}

    def run(self) -> None:
        self.runner.call_hook('before_train')
        # Only now, so that a hook which scales a weight always starts from the config's.
        for name, weight in self.resumed_loss_weights.items():
            self.runner.model.losses[name].weight = weight
        while self.epoch < self.max_epochs and not self.stop_training:
            self.run_epoch()
        self.runner.call_hook('after_train')

    def run_epoch(self) -> None:
        runner = self.runner
        runner.epoch_log = EpochLog()
        runner.message_hub.update_info_dict(dict(epoch=self.epoch, iter=self.iter))
        seed_globals_at(runner.seed, 'epoch', self.epoch)
        runner.model.train()
        with adopting_new_parameters(runner.model, runner.optim_wrapper.optimizer):
            runner.call_hook('before_train_epoch')
            self._rebuild_streams()
            runner.call_hook('after_rebuild')
        with runner.epoch_log.timed('train'):
            self._run_steps()
        average_norm_statistics(runner.model)
        self._check_weights()
        runner.call_hook('after_train_epoch')
        self.epoch += 1
        runner.finish_epoch()

    def _fed_streams(self) -> list[Stream]:
        return [it for it in self.runner.streams.values() if it.weight or it.forward_when_idle]

    def _rebuild_streams(self) -> None:
        runner = self.runner
        if not runner.active_streams():
            raise ReidkitError(f'Every stream has weight 0 in epoch {self.epoch + 1}.')
        for stream in self._fed_streams():
            rng = generator_at(runner.seed, 'sample', stream.name, self.epoch)
            if not stream.weight:
                stream.plan_idle_epoch(self.iters_per_epoch, rng)
                continue
            record = stream.plan_epoch(self.iters_per_epoch, rng)
            for parameter in runner.model.rebuild(stream.name, record):
                runner.optim_wrapper.optimizer.state.pop(parameter, None)
            if stream.clusterer is not None:
                runner.epoch_log.add_clusters(stream.name, record.labels, 1 + stream.keep_outliers)

    def _run_steps(self) -> None:
        runner = self.runner
        runner.epoch_log.scalars['lr'] = runner.optim_wrapper.get_lr()['lr'][0]
        # Reading a loss makes a GPU wait, so they are summed there and looked at now and then.
        check_every = _STEPS_BETWEEN_GPU_CHECKS if runner.device.type == 'cuda' else 1
        sums: dict[str, Any] = {}
        last_line = time.monotonic()
        title = f'Epoch {self.epoch + 1}/{self.max_epochs}'
        for step in progress(range(self.iters_per_epoch), title):
            for name, value in self.run_step(step).items():
                sums[name] = sums.get(name, 0) + value
            done = step + 1
            if done % check_every and done < self.iters_per_epoch:
                continue
            self._check_losses(sums, done)
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
                last_line = time.monotonic()
                mean = float(sums['loss']) / done
                runner.logger.info(f'{title}, step {done}/{self.iters_per_epoch}: loss {mean:.4g}')
        for name, total in sums.items():
            runner.epoch_log.scalars[name] = float(total) / self.iters_per_epoch

    def run_step(self, step: int) -> dict[str, Tensor]:
        runner = self.runner
        seed_globals_at(runner.seed, 'step', self.iter)
        batches = {
            stream.name: stream.batch(
                step,
                generator_at(runner.seed, 'augment', stream.name, self.iter),
                runner.model.encoder,
            )
            for stream in self._fed_streams()
        }
        runner.call_hook('before_train_iter', batch_idx=step, data_batch=batches)
        losses = runner.model.train_step(batches, runner.optim_wrapper)
        runner.call_hook('after_train_iter', batch_idx=step, data_batch=batches, outputs=losses)
        self.iter += 1
        return losses

    def _check_losses(self, sums: dict[str, Tensor], step: int) -> None:
        if not sums['loss'].isfinite():
            terms = [name for name in sums if name != 'loss' and not sums[name].isfinite()]
            self._diverged(f'The loss {" and ".join(terms or ["total"])}', step)

    def _check_weights(self) -> None:
        # The last update of an epoch shows in no loss before the checkpoint.
        for name, tensor in self.runner.model.state_dict().items():
            if torch.is_tensor(tensor) and not tensor.isfinite().all():
                self._diverged(f'The weight {name}', self.iters_per_epoch)

    def _diverged(self, what: str, step: int) -> None:
        cause = 'The usual cause is too high an optim_wrapper.optimizer.lr.'
        if self.iter == 1:
            cause = 'That is the first step, so look at the loss itself.'
        raise ReidkitError(
            f'{what} became NaN or infinite by step {step} of epoch {self.epoch + 1}. Nothing '
            f'from this epoch was saved. {cause}'
        )
