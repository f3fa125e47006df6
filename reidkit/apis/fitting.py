"""From a folder of crops to a model and its report, with no config."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.logging import print_log

from reidkit.apis import planning
from reidkit.apis.embedder import best_device
from reidkit.apis.labelled import absolute, folder_settings, labelled_test
from reidkit.apis.reporting import report
from reidkit.datasets import ImageSet, Layout
from reidkit.datasets.folder import without_copies
from reidkit.engine import TrainRunner, load_config
from reidkit.engine.allocator import reuse_freed_memory
from reidkit.engine.config import with_options
from reidkit.engine.tester import Tester
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError, some_of
from reidkit.files import atomic_write

CONFIG_NAME = 'fit_config.py'


def fit(
    folder: str | PathLike,
    work_dir: str | PathLike | None = None,
    layout: Layout | None = None,
    *,
    minutes: float | None = None,
    query: str | PathLike | None = None,
    gallery: str | PathLike | None = None,
    test_pattern: str | None = None,
    model: str | PathLike | None = None,
    resume: bool = False,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train on a folder's images without their identities, and write a model and a report.

    Args:
        folder: The images, flat or nested. Nothing is written there.
        work_dir: Where the results go; by default ``work_dirs/`` and the folder's name.
        layout: Where the images' cameras and modalities are written.
        minutes: A time budget, which the run is planned to fill.
        query: Labelled images, to score the model by searching ``gallery`` for them.
        gallery: Labelled images. Without ``query``, each is searched for among the others.
        test_pattern: How to read their identities, if not by ``layout`` or by convention.
        model: A model to start from, whose architecture and input size are kept.
        resume: Continue the run in ``work_dir`` under the config that it was planned with.
        options: Dotted overrides of the planned config.

    Returns:
        The contents of ``metrics.json``.
    """
    if minutes is not None and not 0 < minutes < math.inf:
        raise ReidkitError(f'minutes must be a positive number, not {minutes}.')
    deadline = minutes and time.monotonic() + 60 * minutes
    root, layout, options = Path(absolute(folder)), layout or Layout(), dict(options or {})
    if places := options.keys() & {'work_dir', 'data_root'}:
        raise ReidkitError(
            f"{min(places)} follows from fit's own arguments, so cannot be overridden."
        )
    files = _work_dir(root, work_dir, [query, gallery])
    options |= {'work_dir': str(files.path), 'data_root': str(root)}
    saved, test = files.path / CONFIG_NAME, labelled_test(query, gallery, layout, test_pattern)
    if resume and saved.exists():
        cfg, finishing = _saved_plan(saved, layout, test, options), float(planning.REPORT_SECONDS)
        runner = TrainRunner(cfg, resume=True)
    else:
        start = None if model is None else Path(absolute(model))
        cfg, finishing = _plan(root, layout, test, start, deadline, options)
        runner = TrainRunner(cfg)  # whatever it refuses leaves an earlier run in its place
        _start_afresh(cfg, files)
    if deadline:
        runner.register_hook(_Deadline(deadline - finishing))
    metrics = runner.train()
    _write_config(cfg, saved)  # a resumed run may have been lengthened
    report(files.path)
    return metrics


@dataclass
class _Deadline(Hook):
    """Ends a run that is slower than planned, before an epoch would pass the ``end``."""

    end: float

    def after_train_epoch(self, runner: TrainRunner) -> None:
        seconds = sum(it for name, it in runner.epoch_log.scalars.items() if 'seconds/' in name)
        if time.monotonic() + seconds > self.end and runner.epoch + 1 < runner.max_epochs:
            runner.logger.warning('The time budget is spent. --resume trains the remaining epochs.')
            runner.train_loop.stop_training = True


def _work_dir(root: Path, work_dir: str | PathLike | None, others: list) -> WorkDir:
    path = Path(work_dir or Path('work_dirs', root.name)).expanduser().absolute()
    for folder in filter(None, [root, *others]):
        if path.resolve().is_relative_to(Path(folder).expanduser().resolve()):
            raise ReidkitError(
                f'The work folder {path} lies in {folder}, which is never written to. Give a '
                '--work-dir outside it.'
            )
    return WorkDir(path)


def _saved_plan(
    path: Path, layout: Layout, test: dict | None, options: Mapping[str, Any]
) -> Config:
    cfg = load_config(path, options)
    if layout.fields():  # resuming refuses it by name if it has changed
        for stream in cfg.streams.values():
            stream.dataset = folder_settings(layout)
    cfg.test = test or cfg.test
    return cfg


def _plan(
    root: Path,
    layout: Layout,
    test: dict | None,
    model: Path | None,
    deadline: float | None,
    options: Mapping[str, Any],
) -> tuple[Config, float]:
    """The config, and the seconds to keep for scoring and the report."""
    reuse_freed_memory()  # as in the run that is being timed
    images, device = without_copies(layout.read(root)), best_device().type
    tested = Tester('.', **test).test_set.images if test else None
    cfg = planning.recipe_for(images, folder_settings(layout), device, model)
    cfg.test = test
    cfg = with_options(cfg, options)
    costs = planning.measure(cfg, images, len(tested or ()), device)
    seconds = deadline and deadline - time.monotonic()
    cfg = with_options(cfg, {**planning.length_for(cfg, images, costs, device, seconds), **options})
    if cfg.hooks.get('cross_modal'):
        cfg = with_options(
            cfg, {'hooks.cross_modal.start': cfg.train_cfg.max_epochs // 3, **options}
        )
    print_log(_summary(cfg, images, tested, costs, device), 'current')
    return cfg, costs.after


def _summary(
    cfg: Config, images: ImageSet, tested: ImageSet | None, costs: planning.Costs, device: str
) -> str:
    encoder, length = cfg.model.encoder, cfg.train_cfg
    cameras = images.counts().get('cameras')
    minutes = costs.total(length.max_epochs, length.iters_per_epoch) / 60
    test = 'none, so there will be no score'
    if tested is not None:
        names = sorted(set(np.asarray(tested.ids).tolist()))
        test = f'{len(tested):,} images of {len(names):,} identities: {some_of(names, 3)}'
    return (
        f'The plan:\n'
        f'  Images    {len(images):,}, {f"{cameras} camera(s)" if cameras else "no camera ids"}\n'
        f'  Test      {test}\n'
        f'  Recipe    {Path(cfg.filename).stem}, from {cfg.load_from or encoder.backbone}\n'
        f'  Input     {encoder.input_size[0]} high and {encoder.input_size[1]} wide\n'
        f'  Length    {length.max_epochs} epochs of {length.iters_per_epoch} steps\n'
        f'  Time      about {math.ceil(minutes)} minute(s) on {device}\n'
        f'  Config    {Path(cfg.work_dir, CONFIG_NAME)}'
    )


def _start_afresh(cfg: Config, files: WorkDir) -> None:
    path = files.path / CONFIG_NAME
    files.claim()
    try:
        files.set_aside(True, path)
        _write_config(cfg, path)
    finally:
        files.release()


def _write_config(cfg: Config, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(cfg.pretty_text.encode())
