"""The config of a test on a user's labelled folders."""

import os
from os import PathLike
from pathlib import Path
from typing import Any

from reidkit.datasets import Layout
from reidkit.datasets.folder import image_names
from reidkit.errors import ReidkitError
from reidkit.registry import DATASETS

_ADVICE = (
    "Say how the test's images are named with --test-pattern, such as '^(?P<identity>[^_]+)_' or, "
    "for subfolders, '^(?P<camera>[^/]+)/(?P<identity>[^/]+)/'."
)


def folder_settings(layout: Layout) -> dict[str, Any]:
    """The config of an ``ImageFolder`` at ``data_root``."""
    table = layout.table and absolute(layout.table)
    settings = dict(subfolders=layout.subfolders, pattern=layout.pattern, table=table)
    return dict(type='ImageFolder', **{name: it for name, it in settings.items() if it})


def labelled_test(
    query: str | PathLike | None,
    gallery: str | PathLike | None,
    layout: Layout,
    pattern: str | None = None,
) -> dict[str, Any] | None:
    """The test's images are read by ``pattern``, or else as the training folder's are."""
    if gallery is None:
        if query or pattern:
            raise ReidkitError('A query or a test pattern needs a gallery to search.')
        return None
    nested = all('/' in name for name in image_names(Path(absolute(gallery))))
    folders = dict(folder=absolute(gallery), query=query and absolute(query))
    try:
        own = Layout(pattern=pattern) if pattern else _with_identities(layout, nested)
        dataset = folder_settings(own) | folders
        images = DATASETS.build(dict(dataset, data_root='.')).test_set().images
        if 'modality' in layout.fields() - own.fields():
            raise ReidkitError("The test's images need a modality, as the others have.")
    except ReidkitError as error:
        raise ReidkitError(f'{error}\n{_ADVICE}') from error
    use_cameras = images.counts().get('cameras', 0) > 1
    return dict(dataset=dataset, metric=dict(type='RetrievalMetric', use_cameras=use_cameras))


def absolute(path: str | PathLike) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _with_identities(layout: Layout, nested: bool) -> Layout:
    """By convention they are the subfolders, or else the names up to their first underscore."""
    if 'identity' in layout.fields():
        return layout
    if layout.subfolders or layout.table or '/' in (layout.pattern or ''):
        raise ReidkitError("It is not clear where the test's identities are written.")
    if nested:
        return Layout('identity', layout.pattern)
    return Layout(pattern=f'^(?=(?P<identity>[^_]+)_).*?(?:{layout.pattern or ""})')
