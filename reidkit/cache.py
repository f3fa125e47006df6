"""Where decoded and synthetic images are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_root() -> Path:
    """``$REIDKIT_CACHE``, or a folder in the user's cache."""
    return Path(os.environ.get('REIDKIT_CACHE') or user_cache_path('reidkit'))


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # images of people are personal data
    return folder
