"""Datasets such as RegDB come in several splits, each of which needs a run of its own."""

import copy
import json
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from reidkit.engine.schema import datasets_in_splits
from reidkit.engine.tester import SCORE_NAMES, score_table
from reidkit.engine.train_runner import TrainRunner
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError
from reidkit.files import atomic_write
from reidkit.registry import DATASETS


def splits_of(cfg: Config) -> list[int]:
    """Every split of the config's datasets, or none."""
    kinds: list[Any] = [DATASETS.get(it.type) for it in datasets_in_splits(cfg)]
    return list(kinds[0].SPLITS) if kinds else []


def with_split(cfg: Config, split: int) -> Config:
    """A copy that trains and tests on ``split``."""
    cfg = copy.deepcopy(cfg)
    for dataset in _required_datasets(cfg):
        dataset.split = split
    return cfg


def train_all_splits(cfg: Config, resume: bool = False, launcher: str = 'none') -> dict[str, Any]:
    """Train each split in a subfolder, then write and return the mean scores."""
    _required_datasets(cfg)
    files, results = WorkDir(Path(cfg.work_dir).expanduser()), {}
    for split in splits_of(cfg):
        own = with_split(cfg, split)
        own.work_dir = str(files.path / f'split_{split}')
        runner = TrainRunner(own, resume, launcher)
        results[split], logger = runner.train()['protocols'], runner.logger
        del runner  # or the GPU would hold two runs while the next is built

    def over_splits(reduce: Any) -> dict[str, Any]:
        return {
            protocol: {
                name: reduce(it[protocol][name] for it in results.values()) for name in SCORE_NAMES
            }
            for protocol in results[split]
        }

    means = over_splits(fmean)
    summary = next(iter(means.values())) | dict(
        protocols=means, standard_deviations=over_splits(stdev), splits=results
    )
    logger.info(f'Mean of {len(results)} splits, in percent:\n{score_table(means)}')
    if is_main_process():
        files.set_aside(checkpoints=False)
        with atomic_write(files.metrics) as file:
            file.write(json.dumps(summary, indent=2).encode())
        logger.info(f'Wrote {files.metrics}')
    return summary


def _required_datasets(cfg: Config) -> list[Any]:
    if datasets := datasets_in_splits(cfg):
        return datasets
    raise ReidkitError("This config's datasets do not come in splits.")
