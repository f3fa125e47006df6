"""Train re-identification models without target labels."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reidkit.apis import Embedder, Gallery
    from reidkit.apis.exporting import export
    from reidkit.apis.fitting import fit
    from reidkit.apis.grouping import cluster
    from reidkit.apis.reporting import report
    from reidkit.datasets import Layout
    from reidkit.evaluation import evaluate

__version__ = '0.1.0'
__all__ = [
    'Embedder',
    'Gallery',
    'Layout',
    '__version__',
    'cluster',
    'evaluate',
    'export',
    'fit',
    'report',
]

_HOMES = {
    'Embedder': 'apis',
    'Gallery': 'apis',
    'Layout': 'datasets',
    'cluster': 'apis.grouping',
    'evaluate': 'evaluation',
    'export': 'apis.exporting',
    'fit': 'apis.fitting',
    'report': 'apis.reporting',
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `reidkit --help` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'reidkit' has no attribute '{name}'")
    return getattr(importlib.import_module(f'reidkit.{_HOMES[name]}'), name)
