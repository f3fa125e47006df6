"""Datasets such as RegDB come in several splits, each of which needs a run of its own."""

import copy
import gc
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
from reidkit.registry import DATASETS


def splits_of(cfg: Config) -> list[int]:
    """Every split of the config's datasets, or none."""
    kinds: list[Any] = [DATASETS.get(it.type) for it in datasets_in_splits(cfg)]
    return list(kinds[0].exclusive_splits) if kinds else []


def with_split(cfg: Config, split: int) -> Config:
    """A copy that trains and tests on ``split``."""
    cfg = copy.deepcopy(cfg)
    for dataset in _required_datasets(cfg):
        dataset.split = split
    return cfg


def train_all_splits(cfg: Config, resume: bool = False, launcher: str = 'none') -> dict[str, Any]:
    """Train each split in a subfolder, then write and return the mean scores."""
    _required_datasets(cfg)
    top = WorkDir(Path(cfg.work_dir).expanduser())
    folders = {split: top.path / f'split_{split}' for split in splits_of(cfg)}
    results: dict[int, dict[str, Any]] = {}
    for split, folder in folders.items():
        own = with_split(cfg, split)
        own.work_dir = str(folder)
        runner = TrainRunner(own, resume, launcher)
        if not results and is_main_process():
            # Or a later --resume would take an earlier run's splits for this one's.
            _set_aside([top.path] if resume else [top.path, *folders.values()])
        results[split], logger = runner.train(), runner.logger
        del runner
        gc.collect()  # a runner's cycles would keep its model on the GPU

    summary = _summary(results)
    logger.info(f'Mean of {len(results)} splits, in percent:\n{score_table(summary["protocols"])}')
    if is_main_process():
        top.write_metrics(summary)
        logger.info(f'Wrote {top.metrics}')
    return summary


def _set_aside(folders: list[Path]) -> None:
    for files in map(WorkDir, filter(Path.is_dir, folders)):
        files.claim()
        files.set_aside(checkpoints=True)
        files.release()


def _summary(results: dict[int, dict[str, Any]]) -> dict[str, Any]:
    first = next(iter(results.values()))

    def over_splits(reduce: Any) -> dict[str, Any]:
        return {
            protocol: {
                name: reduce(it['protocols'][protocol][name] for it in results.values())
                for name in SCORE_NAMES
            }
            for protocol in first['protocols']
        }

    means = over_splits(fmean)
    return {
        **next(iter(means.values())),
        'protocols': means,
        'standard_deviations': over_splits(stdev),
        'splits': {split: it['protocols'] for split, it in results.items()},
        **{key: first[key] for key in ('seed', 'device', 'versions', 'encoder', 'config')},
    }


def _required_datasets(cfg: Config) -> list[Any]:
    if datasets := datasets_in_splits(cfg):
        return datasets
    raise ReidkitError("This config's datasets do not come in splits.")
