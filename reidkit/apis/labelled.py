"""The config of a test on a user's labelled folders."""

import os
from os import PathLike
from typing import Any

from reidkit.datasets import Layout
from reidkit.errors import ReidkitError
from reidkit.registry import DATASETS

# The first subfolder or, in a flat folder, the file's name up to its first underscore.
CONVENTION = r'^(?P<identity>[^/]+(?=/)|[^_]+(?=_))'


def folder_settings(layout: Layout) -> dict[str, Any]:
    """The config of an ``ImageFolder`` at ``data_root``."""
    table = layout.table and _absolute(layout.table)
    settings = dict(subfolders=layout.subfolders, pattern=layout.pattern, table=table)
    return dict(type='ImageFolder', **{name: it for name, it in settings.items() if it})


def labelled_test(
    query: str | PathLike | None,
    gallery: str | PathLike | None,
    layout: Layout,
    pattern: str | None = None,
) -> dict[str, Any] | None:
    """Identities are read by ``pattern``, else by ``layout`` if it has them, else by convention."""
    if gallery is None:
        if query or pattern:
            raise ReidkitError('A query or a test pattern needs a gallery to search.')
        return None
    if pattern or 'identity' not in layout.fields():
        layout = Layout(pattern=pattern or CONVENTION)
    dataset = folder_settings(layout) | dict(
        folder=_absolute(gallery), query=query and _absolute(query)
    )
    images = DATASETS.build(dict(dataset, data_root='.')).test_set().images
    use_cameras = images.counts().get('cameras', 0) > 1
    return dict(dataset=dataset, metric=dict(type='RetrievalMetric', use_cameras=use_cameras))


def _absolute(path: str | PathLike) -> str:
    return os.path.abspath(os.path.expanduser(path))
