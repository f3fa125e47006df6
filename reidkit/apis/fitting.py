"""From a folder of crops to a model and its report, with no config."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.logging import print_log

from reidkit.apis import planning
from reidkit.apis.embedder import best_device
from reidkit.apis.labelled import folder_settings, labelled_test
from reidkit.apis.reporting import report
from reidkit.datasets import ImageSet, Layout
from reidkit.datasets.folder import without_copies
from reidkit.engine import TrainRunner, load_config
from reidkit.engine.allocator import reuse_freed_memory
from reidkit.engine.config import with_options
from reidkit.engine.tester import Tester
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError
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
    started = time.monotonic()
    if minutes is not None and not 0 < minutes < math.inf:
        raise ReidkitError(f'minutes must be a positive number, not {minutes}.')
    root = Path(os.path.abspath(os.path.expanduser(folder)))
    files = _work_dir(root, work_dir, [query, gallery])
    layout, options = layout or Layout(), {'work_dir': str(files.path), **(options or {})}
    saved, hooks = files.path / CONFIG_NAME, []
    if resume and saved.exists():
        cfg = load_config(saved, {**options, 'data_root': str(root)})
    else:
        test = labelled_test(query, gallery, layout, test_pattern)
        start = None if model is None else Path(model).expanduser()
        if start is not None and files.owns(start):
            raise ReidkitError(f'A new run would move {start} aside. Choose another --work-dir.')
        deadline = minutes and started + 60 * minutes
        cfg, costs = _plan(root, layout, test, start, deadline, options)
        _start_afresh(cfg, files)
        hooks = [_Deadline(deadline - costs.after)] if deadline else []
    runner = TrainRunner(cfg, resume)
    for hook in hooks:
        runner.register_hook(hook)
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


def _plan(
    root: Path,
    layout: Layout,
    test: dict | None,
    model: Path | None,
    deadline: float | None,
    options: Mapping[str, Any],
) -> tuple[Config, planning.Costs]:
    reuse_freed_memory()  # as in the run that is being timed
    images, device = without_copies(layout.read(root)), best_device().type
    test_images = len(Tester('.', **test).test_set.images) if test else 0
    cfg = planning.recipe_for(images, folder_settings(layout), device, model)
    cfg.data_root, cfg.test = str(root), test
    cfg = with_options(cfg, options)
    costs = planning.measure(cfg, images, test_images, device)
    seconds = deadline and deadline - time.monotonic()
    cfg = with_options(cfg, {**planning.length_for(cfg, images, costs, device, seconds), **options})
    if cfg.hooks.get('cross_modal'):
        cfg = with_options(
            cfg, {'hooks.cross_modal.start': cfg.train_cfg.max_epochs // 3, **options}
        )
    print_log(_summary(cfg, images, costs, device), 'current')
    return cfg, costs


def _summary(cfg: Config, images: ImageSet, costs: planning.Costs, device: str) -> str:
    encoder, length = cfg.model.encoder, cfg.train_cfg
    cameras = images.counts().get('cameras')
    minutes = costs.total(length.max_epochs, length.iters_per_epoch) / 60
    no_cameras = 'no camera ids (if there are several cameras, naming them helps a lot)'
    return (
        f'The plan:\n'
        f'  Images    {len(images):,}, {f"{cameras} camera(s)" if cameras else no_cameras}\n'
        f'  Recipe    {Path(cfg.filename).stem}, from {cfg.load_from or encoder.backbone}\n'
        f'  Input     {encoder.input_size[0]} high and {encoder.input_size[1]} wide\n'
        f'  Length    {length.max_epochs} epochs of {length.iters_per_epoch} steps\n'
        f'  Time      about {math.ceil(minutes)} minute(s) on {device}\n'
        f'  Config    {Path(cfg.work_dir, CONFIG_NAME)}'
    )


def _start_afresh(cfg: Config, files: WorkDir) -> None:
    path = files.path / CONFIG_NAME
    files.path.mkdir(parents=True, exist_ok=True)
    files.claim()
    try:
        if folder := files.set_aside(True, path):
            print_log(f"Moved the earlier run's files to {folder}", 'current')
        _write_config(cfg, path)
    finally:
        files.release()


def _write_config(cfg: Config, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(cfg.pretty_text.encode())
