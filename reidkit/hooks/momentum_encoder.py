"""Keeps a mean teacher in step with its student."""

from typing import TYPE_CHECKING, Any

from mmengine.hooks import Hook

from reidkit.errors import ReidkitError, require_within
from reidkit.models import MeanTeacherModel
from reidkit.registry import HOOKS

if TYPE_CHECKING:
    from reidkit.engine import TrainRunner


@HOOKS.register_module()
class MomentumEncoderHook(Hook):
    """The teacher is a copy of the student until the target is trained on, and then follows it.

    Args:
        momentum: The share of its own parameters that the teacher keeps at each step.
        warm_up: Keep at most ``1 - 1 / n`` at the n-th step, so that it starts as a plain mean.
    """

    def __init__(self, momentum: float = 0.99, warm_up: bool = False) -> None:
        require_within(self, 0, 1, momentum=momentum)
        self.momentum, self.warm_up = momentum, warm_up
        self.steps = 0

    def before_train(self, runner: 'TrainRunner') -> None:
        if not isinstance(runner.model, MeanTeacherModel):
            raise ReidkitError('MomentumEncoderHook needs a model with a teacher.')
        runner.model.teacher_is_moved = True

    def after_train_iter(self, runner: 'TrainRunner', *args: Any, **kwargs: Any) -> None:
        if runner.streams[runner.model.target].weight:
            self.steps += 1
            most = 1 - 1 / self.steps if self.warm_up else 1
            runner.model.follow_students(min(self.momentum, most))

    def after_train_epoch(self, runner: 'TrainRunner') -> None:
        if not self.steps:
            runner.model.copy_students()

    def state_dict(self) -> dict[str, int]:
        return {'steps': self.steps}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.steps = state['steps']
