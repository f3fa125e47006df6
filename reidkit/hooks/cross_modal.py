"""The second stage of ADCA and of PGM, which ties the two modalities' clusters together."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from mmengine.hooks import Hook

from reidkit import ops
from reidkit.errors import ReidkitError, require_choice, require_whole, require_within
from reidkit.losses import CrossModalLoss
from reidkit.memories import ClusterMemory
from reidkit.registry import HOOKS
from reidkit.structures import MODALITIES, Batch

if TYPE_CHECKING:
    from reidkit.engine import Stream, TrainRunner

_DIRECTIONS = ('infrared', 'visible', 'mean')


class SecondStageHook(Hook):
    """Calls :meth:`connect` in every epoch after ``start``, the first with a new optimiser."""

    streams: list['Stream']  # visible, then infrared
    memories: list[ClusterMemory]

    def __init__(self, start: int = 50) -> None:
        require_whole(self, 0, start=start)
        self.start = start

    def connect(self, runner: 'TrainRunner') -> int:
        """Act on this epoch's memories, and return the number of cluster pairs matched."""
        raise NotImplementedError

    def before_train(self, runner: 'TrainRunner') -> None:
        self.streams = [
            it for name in MODALITIES for it in runner.streams.values() if it.modality == name
        ]
        memories = dict(runner.model.memories.items())
        self.memories = [memories.get(it.name) for it in self.streams]  # type: ignore[misc]
        one_each = tuple(it.modality for it in self.streams) == MODALITIES
        if not one_each or not all(isinstance(it, ClusterMemory) for it in self.memories):
            raise ReidkitError(
                f'{type(self).__name__} needs one stream of each modality, with a ClusterMemory.'
            )
        if runner.max_epochs <= self.start:
            runner.logger.warning(
                f'The run ends before the modalities are matched, after epoch start={self.start}.'
            )

    def after_rebuild(self, runner: 'TrainRunner') -> None:
        if runner.epoch < self.start:
            return
        for stream in self.streams:
            if not stream.weight:
                raise ReidkitError(f"Stream '{stream.name}' has weight 0, so no clusters to match.")
        if runner.epoch == self.start:
            runner.optim_wrapper.optimizer.state.clear()
        with runner.epoch_log.timed('match'):
            runner.epoch_log.scalars['matched_pairs'] = self.connect(runner)


@HOOKS.register_module()
class CrossModalAggregationHook(SecondStageHook):
    """ADCA: pairs clusters by their number of similar images, and blends the pairs' memory rows.

    Args:
        start: The last epoch of the first stage.
        threshold: The cosine from which two images count as similar.
        momentum: The share of its own row that a moved cluster keeps.
        direction: Rows move to the 'infrared' one, the 'visible' one, or both to their 'mean'.
    """

    def __init__(
        self,
        start: int = 50,
        threshold: float = 0.5,
        momentum: float = 0.1,
        direction: str = 'infrared',
    ) -> None:
        super().__init__(start)
        require_within(self, -1, 1, threshold=threshold)
        require_within(self, 0, 1, momentum=momentum)
        require_choice('direction', direction, _DIRECTIONS)
        self.threshold, self.momentum, self.direction = threshold, momentum, direction

    def connect(self, runner: 'TrainRunner') -> int:
        records: Any = [stream.record for stream in self.streams]
        features: Any = tuple(ops.on_device(it.features, runner.device) for it in records)
        labels = records[0].labels, records[1].labels
        with ops.share_blocks():
            counts, peaks = ops.count_close_pairs(features, labels, self.threshold)
        visible, infrared = ops.greedy_matches(counts, peaks)
        if not len(visible):
            runner.logger.warning(
                f'No visible and infrared images are as similar as threshold={self.threshold}, so '
                f'nothing is aggregated in this epoch. The closest pair has {peaks.max():.2f}.'
            )
        self.aggregate(self.memories[0].rows, self.memories[1].rows, (visible, infrared))
        return len(visible)

    def aggregate(
        self, visible: torch.Tensor, infrared: torch.Tensor, pairs: tuple[np.ndarray, np.ndarray]
    ) -> None:
        """Blend the paired rows in place. As in the authors' code, they lose their unit length."""
        ours, theirs = visible[pairs[0]], infrared[pairs[1]]
        if self.direction == 'infrared':
            visible[pairs[0]] = theirs.lerp(ours, self.momentum)
        elif self.direction == 'visible':
            infrared[pairs[1]] = ours.lerp(theirs, self.momentum)
        else:
            visible[pairs[0]] = infrared[pairs[1]] = (ours + theirs) / 2


@HOOKS.register_module()
class ProgressiveMatchingHook(SecondStageHook):
    """PGM: matches every cluster to one of the other modality, and aims the ``CrossModalLoss``.

    Args:
        start: The last epoch of the first stage.
        alternate: Give the two streams' losses an epoch each in turn, the visible one first.
        hard: Switch the memories to hard updates in the second stage.
    """

    def __init__(self, start: int = 50, alternate: bool = True, hard: bool = True) -> None:
        super().__init__(start)
        self.alternate, self.hard = alternate, hard
        self.losses: list[CrossModalLoss] = []  # in the order of the streams

    def before_train(self, runner: 'TrainRunner') -> None:
        super().before_train(runner)
        terms = [it for it in runner.model.losses.values() if isinstance(it.loss, CrossModalLoss)]
        by_stream = {it.stream: it.loss for it in terms if it.on == ['unit']}
        if len(terms) != 2 or by_stream.keys() != {it.name for it in self.streams}:
            raise ReidkitError(
                "ProgressiveMatchingHook needs a CrossModalLoss with on='unit' for each of its two "
                'streams, named by `stream`.'
            )
        self.losses = [by_stream[it.name] for it in self.streams]

    def connect(self, runner: 'TrainRunner') -> int:
        centres = [ops.to_numpy(memory.rows) for memory in self.memories]
        matches = ops.progressive_matches(centres[0] @ centres[1].T)
        for side, loss in enumerate(self.losses):
            self.memories[side].hard |= self.hard
            loss.aim(self.memories[1 - side], torch.from_numpy(matches[side]))
        if self.alternate:
            self.losses[1 - (runner.epoch - self.start) % 2].rest()
        return max(map(len, matches))

    def after_train_iter(
        self, runner: 'TrainRunner', batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        batches: dict[str, Batch] = data_batch
        for stream, loss in zip(self.streams, self.losses, strict=True):
            if stream.weight:
                loss.update_memory(batches[stream.name].labels)
