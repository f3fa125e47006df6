"""Time one Cluster Contrast epoch the field's way and reidkit's, in one run.

On a GPU, give it cluster_contrast_market.
"""

import argparse
import tempfile
import time
from functools import partial

from plain_cluster_contrast import run_epoch

from reidkit.engine import TrainRunner, load_config
from reidkit.engine.provenance import environment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', nargs='?', default='cluster_contrast_market_cpu')
    parser.add_argument('--data-root', default='data')
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as work_dir:
        options = dict(data_root=args.data_root, work_dir=work_dir, log_level='WARNING')
        runner = TrainRunner(load_config(args.config, options))
        print(environment(runner.encoder))

        on_gpu = runner.device.type == 'cuda'
        workers = 4 if on_gpu else 0  # on a CPU, loader processes only take the network's cores
        plain_epoch = partial(
            run_epoch, runner.cfg, runner.streams['target'], runner.device, workers
        )
        if on_gpu:  # a first epoch there is spent choosing kernels
            plain_epoch()
            runner.train_loop.run_epoch()
        plain = plain_epoch()
        plain_seconds = sum(it for key, it in plain.scalars.items() if key.startswith('seconds/'))
        print(f'plain:   {plain_seconds:6.1f} s | {plain}')

        start = time.perf_counter()
        runner.train_loop.run_epoch()  # checkpoint included
        seconds = time.perf_counter() - start
        print(f'reidkit: {seconds:6.1f} s | {runner.epoch_log}')
        print(f'reidkit is {plain_seconds / seconds:.2f} times as fast')
        print(f'{runner.max_epochs} such epochs: {runner.max_epochs * seconds / 60:.1f} minutes')


if __name__ == '__main__':
    main()
