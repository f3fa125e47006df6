"""Time a config's training step, and the share of it that the backbone alone takes.

The backbone's time is that of replaying the step's passes through it, forward and backward, with
nothing attached. Steps and replays alternate, so that a busy machine slows both alike. The stems of
a model that has two are not replayed.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from unittest import mock

import torch

from reidkit.engine import TrainRunner, load_config
from reidkit.models import Encoder


def options_for(config: str, work_dir: str) -> dict:
    """Synthetic data under the config's own network, in the phase where most streams train."""
    cfg = load_config(config)
    options: dict = dict(work_dir=work_dir, log_level='ERROR')
    owners = ['test', *(f'streams.{name}' for name in cfg.streams)]
    for domain, owner in enumerate(owners):
        options[f'{owner}.dataset'] = dict(_delete_=True, type='SyntheticPeople', domain=domain)
        options[f'{owner}.dataset'] |= dict(train_identities=40, test_identities=1)
        options[f'{owner}.dataset']['infrared'] = 'cross_modal' in cfg.hooks
    if 'weighting' in cfg.hooks:
        options['hooks.weighting.start'] = 0
    if 'cross_modal' in cfg.hooks:
        options['hooks.cross_modal.start'] = 0
    return options | {'train_cfg.iters_per_epoch': 1}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(runner: TrainRunner, steps: int) -> tuple[float, float]:
    passes, feature_maps = [], Encoder.feature_maps

    def recording(encoder: Encoder, images: torch.Tensor) -> torch.Tensor:
        passes.append((encoder, images.detach(), torch.is_grad_enabled()))
        return feature_maps(encoder, images)

    def replay() -> None:
        for encoder, images, with_gradient in passes:
            with torch.set_grad_enabled(with_gradient), encoder.lowered_precision():
                maps = feature_maps(encoder, images)
            if with_gradient:
                stages = maps if isinstance(maps, list) else [maps]
                torch.autograd.backward(stages, list(map(torch.ones_like, stages)))
        runner.optim_wrapper.zero_grad()

    loop = runner.train_loop
    runner.call_hook('before_train')
    loop.run_epoch()  # labels, memories, and a first step that warms up
    with mock.patch.object(Encoder, 'feature_maps', recording):
        loop.run_step(0)
    times = [(seconds(lambda: loop.run_step(0)), seconds(replay)) for _ in range(steps)]
    whole, backbone = (sum(column) / steps for column in zip(*times, strict=True))
    return whole, backbone


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('configs', nargs='+')
    parser.add_argument('--steps', type=int, default=8)
    args = parser.parse_args()
    for config in args.configs:
        with tempfile.TemporaryDirectory() as work_dir:
            runner = TrainRunner(load_config(config, options_for(config, work_dir)))
            whole, backbone = measure(runner, args.steps)
        print(f'{config}: {whole:.2f} s a step, {backbone / whole:.0%} in the backbone')


if __name__ == '__main__':
    main()
