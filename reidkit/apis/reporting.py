"""Look at a finished run's model, and write its report."""

import json
import logging
import operator
from dataclasses import replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.logging import print_log

from reidkit.apis.embedder import Embedder, best_device
from reidkit.apis.grouping import group_features
from reidkit.apis.labelled import labelled_test
from reidkit.datasets import ImageSet, Layout
from reidkit.datasets.folder import originals, without_copies
from reidkit.engine.runner import initial_encoder
from reidkit.engine.tester import Tester, headline
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError
from reidkit.evaluation.health import require_rate, spread_over
from reidkit.files import atomic_write, output_file
from reidkit.registry import DATASETS
from reidkit.settings import entries
from reidkit.visualization import Labelled, render_report

_LEAST_IMAGES, _MOST_IMAGES = 10, 50_000


def report(
    work_dir: str | PathLike,
    folder: str | PathLike | None = None,
    layout: Layout | None = None,
    *,
    query: str | PathLike | None = None,
    gallery: str | PathLike | None = None,
    test_pattern: str | None = None,
    false_match_rate: float = 0.001,
    output: str | PathLike | None = None,
) -> list[str]:
    """Write one self-contained HTML page about the model in ``work_dir``.

    Args:
        work_dir: The folder of a finished ``fit`` or ``train``.
        folder: The images to cluster, in ``layout``; by default those that were trained on.
        query: As for :func:`~reidkit.fit`, like the next two. The default is the run's test.
        false_match_rate: The share of pairs of two identities that may pass the threshold.
        output: The page; by default ``report.html`` in ``work_dir``.

    Returns:
        The problems that the page names, as sentences.
    """
    require_rate(false_match_rate)
    files = WorkDir(Path(work_dir).expanduser())
    if not (files.model.is_file() and files.metrics.is_file()):
        raise ReidkitError(f'{files.path} is not the work folder of a finished run.')
    path = output_file(output or files.report, '.html')
    run = _read_run(files)
    config, layout = run['config'], layout or Layout()
    if layout.fields() and not (folder or gallery):
        raise ReidkitError('Subfolders, a pattern or a table need the folder that they describe.')
    test = labelled_test(query, gallery, layout, test_pattern) or config.get('test')
    embedder = Embedder.load(files.model)
    images = _training_images(config) if folder is None else without_copies(layout.read(folder))
    trained = images.paths if folder is None else []
    sampled = len(images) > _MOST_IMAGES
    images, features = embedder.readable(images.select(spread_over(len(images), _MOST_IMAGES)))
    if len(images) < _LEAST_IMAGES:
        raise ReidkitError(f'A report needs at least {_LEAST_IMAGES} images, not {len(images)}.')
    scored = _scored(embedder, test, config, false_match_rate, trained) if test else None
    page, problems = render_report(
        files.path.resolve().name,
        images,
        features,
        group_features(images, features).labels,
        run.get('epochs', []),
        embedder.encoder.input_size,
        scored,
        sampled,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors='replace'))
    if scored:
        print_log(scored.summary(), 'current')
    for problem in problems:
        print_log(problem, 'current', logging.WARNING)
    print_log(f'Wrote {path}', 'current')
    return problems


def _read_run(files: WorkDir) -> dict[str, Any]:
    try:
        run = files.read_training_metrics()
        run['config']['model']['encoder']
    except (ValueError, KeyError, TypeError) as error:
        raise ReidkitError(
            f'The metrics in {files.path} are damaged, or not from reidkit.'
        ) from error
    return run


def _training_images(config: dict[str, Any]) -> ImageSet:
    """Those of the streams without labels or, if all have labels, of the last."""
    streams = [stream for _, stream in entries(config['streams'])]
    unlabelled = [it for it in streams if it.get('clusterer')] or streams[-1:]
    datasets = {json.dumps(it['dataset']): it['dataset'] for it in unlabelled}.values()
    default_args = dict(data_root=config['data_root'])
    parts = (DATASETS.build(it, default_args=default_args).train_set() for it in datasets)
    try:
        return reduce(operator.add, parts)
    except ReidkitError as error:
        raise ReidkitError(
            f'{error}\nIf the images have moved, give their folder, --query and --gallery again.'
        ) from error


def _scored(
    embedder: Embedder, test: dict, config: dict[str, Any], rate: float, trained: list[str]
) -> Labelled:
    tester = Tester(config['data_root'], **test)
    images = tester.test_set.images
    modalities = None if images.modalities is None else images.modalities.tolist()
    features = embedder(images.paths, modalities)
    scores = {'This model': headline(tester.score(features))}
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(config['randomness']['seed'])  # for a network from random weights
            untrained = initial_encoder(config['model']['encoder'], config['load_from'])
    except ReidkitError as error:
        print_log(
            f'The report leaves out the untrained network. {error}', 'current', logging.WARNING
        )
    else:
        before = Embedder(untrained.to(best_device()))(images.paths, modalities)
        scores = {'Before training': headline(tester.score(before)), **scores}
    if not getattr(tester.metric, 'use_cameras', True):
        images = replace(images, cameras=None)
    trials = next(iter(tester.test_set.protocols.values()))
    described = tester.dataset.describe()
    name = Path(described.get('folder', described['name'])).name
    seen = np.count_nonzero(originals(trained + images.paths)[len(trained) :] < len(trained))
    return Labelled(name, images, features, trials[0], scores, rate, int(seen))
