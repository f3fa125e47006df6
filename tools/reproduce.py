"""Train the full-scale configs, and print each beside its paper's mAP. It is meant for a GPU.

Repeat the command to go on: every run resumes from its last finished epoch.
"""

import argparse
import gc
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.hooks import Hook

from reidkit.engine import TrainRunner, load_config
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError

TOLERANCE = 1.5


class Row(NamedTuple):
    published: float
    note: str = ''
    options: Mapping[str, Any] = {}
    target: float | None = None  # by default, the published figure less the tolerance


ROWS = {
    'best_market': Row(85.8, 'the best published with ResNet-50', target=87.0),
    'cluster_contrast_market': Row(82.1),
    'spcl_market': Row(73.1),
    'hct_market': Row(56.4, 'the round that tests best', {'test.interval': 1}),
    'cluster_contrast_msmt': Row(27.6),
    'spcl_msmt2market': Row(77.5),
    'ccl_personx2market': Row(78.4),
    'mmt_duke2market': Row(71.2),
    'mfmcl_msmt_cuhk2market': Row(90.0, 're-ranked', {'test.metric.rerank': True}),
    'adca_sysu': Row(42.7, 'not confirmed in the paper itself'),
    'pgm_sysu': Row(51.4, "by its repository's log"),
}


class OutOfTime(Exception):
    pass


@dataclass
class PauseHook(Hook):
    """Stops ahead of an epoch that would pass ``end``. It always lets one run, to make progress."""

    end: float
    began: float | None = None
    priority = 'HIGHEST'

    def before_train_epoch(self, runner: TrainRunner) -> None:
        now = time.monotonic()
        if self.began is not None and now + (now - self.began) > self.end:
            raise OutOfTime
        self.began = now


def train(name: str, args: argparse.Namespace, end: float) -> None:
    places = {'data_root': args.data_root, 'work_dir': args.work_dir / name}
    runner = TrainRunner(load_config(name, {**ROWS[name].options, **places}), resume=True)
    runner.register_hook(PauseHook(end))
    runner.train()


def table_line(name: str, files: WorkDir, obstacle: str | None) -> str:
    row, verdict = ROWS[name], ''
    if files.metrics.exists():
        metrics = files.read_training_metrics()
        score = metrics.get('best_selected_on_test', metrics)['mAP']
        ours = f'{score:.1f}'
        verdict = 'met' if score >= (row.target or row.published - TOLERANCE) else 'missed'
    elif checkpoints := files.checkpoints():
        ours = f'unfinished, at {checkpoints[-1].stem}'
    else:
        ours = 'not run'
    notes = '; '.join(filter(None, [row.note, obstacle]))
    return f'| `{name}` | {row.published} | {ours} | {verdict} | {notes} |'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('configs', nargs='*', help='by default all, in the order of the table')
    parser.add_argument('--data-root', default='data')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/reproduce'))
    parser.add_argument('--minutes', type=float, default=math.inf, help='0 only prints the table')
    args = parser.parse_args()
    if unknown := set(args.configs) - set(ROWS):
        parser.error(f'the table has no {", ".join(unknown)}')
    end, obstacles = time.monotonic() + 60 * args.minutes, {}
    files = {name: WorkDir(args.work_dir / name) for name in ROWS}
    for name in args.configs or ROWS:
        if files[name].metrics.exists() or time.monotonic() >= end:
            continue
        try:
            train(name, args, end)
        except OutOfTime:
            break
        except ReidkitError as error:  # usually a dataset that is not there
            obstacles[name] = str(error).partition('\n')[0]
        gc.collect()  # a runner's cycles would keep its model on the GPU
    print('| Config | Published mAP | Ours | Target | Notes |\n|---|---|---|---|---|')
    print(*(table_line(name, files[name], obstacles.get(name)) for name in ROWS), sep='\n')


if __name__ == '__main__':
    main()
