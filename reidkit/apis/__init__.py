"""Fit a folder and use a model from Python. ``reidkit`` imports the heavier parts on first use."""

from reidkit.apis.embedder import Embedder
from reidkit.apis.gallery import Gallery

__all__ = ['Embedder', 'Gallery']
