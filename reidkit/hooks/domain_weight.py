"""Progressive domain adaptation: the loss moves from the sources to the target."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mmengine.hooks import Hook

from reidkit.errors import ReidkitError, require_choice, require_within
from reidkit.registry import HOOKS

if TYPE_CHECKING:
    from reidkit.engine import TrainRunner

_POLICIES = ('step', 'linear', 'static', 'two_stage')


@HOOKS.register_module()
class ProgressiveDomainWeightHook(Hook):
    """Gives each source a weight, and the target one minus that.

    Epochs count from 1. The weight is 1 up to epoch ``start`` and 0 after epoch ``end``. Between
    them it takes the ``weights`` for equal times ('step'), falls evenly ('linear') or is 0
    ('two_stage'). The 'static' policy keeps its single weight throughout.
    """

    priority = 'VERY_HIGH'  # ahead of the refresh, which skips a stream without weight

    def __init__(
        self,
        policy: str = 'step',
        start: int = 20,
        end: int = 50,
        weights: Sequence[float] | float = (0.8, 0.5, 0.2),
        target: str = 'target',
    ) -> None:
        self.policy, self.start, self.end, self.target = policy, start, end, target
        self.weights = list(weights) if isinstance(weights, Sequence) else [weights]
        require_choice('policy', policy, _POLICIES)
        for weight in self.weights:
            require_within(self, 0, 1, weights=weight)
        if start < 0 or (policy in ('step', 'linear') and end < start):
            raise ReidkitError(f'start and end must be 0 <= start <= end, not {start} and {end}.')
        if not self.weights:
            raise ReidkitError('weights must not be empty.')
        if policy == 'step' and len(self.weights) > end - start:
            raise ReidkitError(f'{len(self.weights)} weights do not fit in {end - start} epochs.')
        if policy == 'static' and len(self.weights) > 1:
            raise ReidkitError("The 'static' policy takes a single number as `weights`.")

    def source_weight(self, epoch: int) -> float:
        if self.policy == 'static':
            return self.weights[0]
        if epoch <= self.start:
            return 1.0
        if epoch > self.end or self.policy == 'two_stage':
            return 0.0
        span = self.end - self.start
        if self.policy == 'linear':
            return (self.end - epoch) / span
        return self.weights[(epoch - self.start - 1) * len(self.weights) // span]

    def before_train(self, runner: 'TrainRunner') -> None:
        if not runner.model.sources_of(self.target):
            raise ReidkitError(f"Domain weighting needs the stream '{self.target}' and a source.")
        for name in runner.streams:
            if 'weight' in runner.cfg.streams[name]:
                raise ReidkitError(
                    f'streams.{name}.weight would have no effect: the domain weighting sets it. '
                    "Use that hook's 'static' policy."
                )
        if self.policy != 'static' and runner.max_epochs <= self.start:
            runner.logger.warning(
                f'The run ends before the target is trained on, after epoch start={self.start}.'
            )

    def before_train_epoch(self, runner: 'TrainRunner') -> None:
        weight = runner.epoch_log.scalars['source_weight'] = self.source_weight(runner.epoch + 1)
        for name, stream in runner.streams.items():
            stream.weight = 1 - weight if name == self.target else weight
