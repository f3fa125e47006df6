"""Time what a user waits for before training starts, on Market-1501 and on copies of it."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mmengine.hooks import Hook

from reidkit.registry import HOOKS


@HOOKS.register_module(force=True)
class StopAfterOneStep(Hook):
    def after_train_iter(self, *args: object, **kwargs: object) -> None:
        os._exit(0)


def seconds(*arguments: object, **variables: str) -> float:
    command = [sys.executable, '-m', 'reidkit', *map(str, arguments)]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def link_copies(market: Path, root: Path, copies: int) -> None:
    """Market-1501 with its training set repeated under new identities."""
    train = root / 'bounding_box_train'
    train.mkdir(parents=True)
    for name in ('query', 'bounding_box_test'):
        (root / name).symlink_to(market / name)
    for file in (market / train.name).glob('*.jpg'):
        for copy in range(copies):
            (train / f'{copy}{file.name}').symlink_to(file)


def main() -> None:
    from reidkit.datasets.benchmarks import Market1501

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data-root', default='data')
    # With labels there is no refresh, whose cost the other benchmarks give.
    parser.add_argument('--config', default='supervised_market_cpu')
    args = parser.parse_args()
    print(f'reidkit --help: {seconds("--help"):.2f} s')
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            link_copies(Market1501(args.data_root).root, Path(folder, 'market'), copies)
            train = ['train', args.config, '--data-root', folder, '--work-dir', f'{folder}/run']
            train += ['--cfg-options', 'custom_imports.imports=startup']
            train += ['hooks.stop.type=StopAfterOneStep']
            variables = dict(REIDKIT_CACHE=folder, PYTHONPATH=str(Path(__file__).parent))
            first, later = (seconds(*train, **variables) for _ in range(2))
        print(f'{copies} x Market to the first step: {first:.1f} s, and {later:.1f} s once decoded')


if __name__ == '__main__':
    main()
