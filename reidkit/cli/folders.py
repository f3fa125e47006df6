"""The commands that work on a user's own images, each a thin layer over ``reidkit.apis``."""

import csv
import hashlib
import io
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from rich import box
from rich import print as show
from rich.table import Table

import reidkit
from reidkit.apis import Embedder, Gallery
from reidkit.apis.gallery import holds_more_than
from reidkit.cache import cache_folder
from reidkit.cli.options import overrides
from reidkit.datasets import ImageSet, Layout
from reidkit.datasets.folder import listed
from reidkit.errors import ReidkitError, some_of
from reidkit.files import atomic_write, earlier_name, output_file


def fit(args: Namespace) -> None:
    settings = _picked(args, 'minutes', 'query', 'gallery', 'test_pattern', 'model', 'resume')
    reidkit.fit(args.folder, args.work_dir, _layout(args), options=overrides(args), **settings)


def report(args: Namespace) -> None:
    settings = _picked(args, 'query', 'gallery', 'test_pattern', 'false_match_rate', 'output')
    reidkit.report(args.work_dir, args.folder, _layout(args), **settings)


def embed(args: Namespace) -> None:
    if args.prune and not args.add:
        raise ReidkitError('--prune goes with --add.')
    images, path = _images(args), output_file(args.output, '.npz')
    embedder = Embedder.load(args.model)
    # Of two commands that add at once, the later would otherwise drop the other's images.
    with FileLock(cache_folder('locks') / hashlib.sha256(bytes(path.resolve())).hexdigest()):
        gallery = Gallery.load(path, embedder) if args.add and path.exists() else Gallery(embedder)
        gone = [it for it in gallery.paths.tolist() if not os.path.exists(it)]
        if args.prune:
            gallery.remove(gone)
        before = len(gallery)
        gallery.add(images)
        if not args.add and holds_more_than(path, gallery):
            kept = shutil.copy2(path, earlier_name(path.parent, path, f'_{path.name}'))
            print(f'{path} held other images, so it is kept as {kept}. Did you mean --add?')
        gallery.save(path)
    print(
        f'Wrote {path}, with {len(gallery):,} features, of which {len(gallery) - before:,} are new'
    )
    if gone:
        fate = 'were dropped' if args.prune else 'are kept; --prune drops them'
        print(f'{len(gone):,} of the earlier files are missing, and {fate}: {some_of(gone, 3)}')


def search(args: Namespace) -> None:
    path = args.output and output_file(args.output, '.csv')
    queries = listed(args.queries).paths
    gallery = Gallery.load(args.gallery, Embedder.load(args.model))
    results = zip(
        queries, gallery.search(queries, args.top, args.modality, args.threshold), strict=True
    )
    rows = (
        (_as_text(query), rank, _as_text(match.path), round(match.similarity, 4))
        for query, matches in results
        for rank, match in enumerate(matches, 1)
    )
    _write_csv(path, ('query', 'rank', 'path', 'similarity'), rows)


def cluster(args: Namespace) -> None:
    images, path = _images(args), args.output and output_file(args.output, '.csv')
    if path and args.table and path.exists() and path.samefile(args.table):
        raise ReidkitError(f'The output would overwrite the table {path}. Give it another name.')
    grouping = reidkit.cluster(Embedder.load(args.model), images, args.eps)
    preview = Table('--eps', 'clusters', 'largest', 'in none', '', box=box.SIMPLE_HEAD)
    for eps, labels in grouping.preview.items():
        sizes = np.bincount(labels[labels >= 0])
        figures = (
            f'{eps:g}',
            f'{len(sizes):,}',
            f'{sizes.max(initial=0):,}',
            f'{(labels < 0).mean():.0%}',
        )
        preview.add_row(*figures, 'chosen' if eps == grouping.eps else '')
    show(preview)
    if path:
        rows = zip(map(_as_text, grouping.paths), grouping.labels.tolist(), strict=True)
        _write_csv(path, ('path', 'cluster'), rows)
    else:
        print('Add -o FILE.csv to save the groups.')


def export(args: Namespace) -> None:
    cosine = reidkit.export(args.model, args.output, args.modality, resize=not args.fixed_size)
    print(f'Wrote {args.output}. ONNX Runtime agrees with torch to a cosine of {cosine:.6f}.')


def _picked(args: Namespace, *names: str) -> dict:
    return {name: getattr(args, name) for name in names}


def _layout(args: Namespace) -> Layout:
    return Layout(args.subfolders, args.pattern, args.table)


def _images(args: Namespace) -> ImageSet:
    images = _layout(args).read(args.folder)
    if args.modality and images.modalities is not None:
        raise ReidkitError('The modality is given in two ways. Keep one.')
    return (
        replace(images, modalities=np.full(len(images), args.modality)) if args.modality else images
    )


def _as_text(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f'./{path}' if path.lstrip().startswith(('=', '+', '-', '@')) else path


def _write_csv(path: Path | None, header: Sequence[str], rows: Iterable[Sequence]) -> None:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator='\n').writerows([header, *rows])
    contents = text.getvalue().encode(errors='surrogateescape')
    if not path:
        sys.stdout.buffer.write(contents)
        return
    with atomic_write(path) as file:
        file.write(contents)
    print(f'Wrote {path}')
