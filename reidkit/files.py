"""Read and write files, with errors that name the cause. No write damages an earlier version."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from reidkit.errors import ReidkitError


def visible_entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """What a folder holds, less hidden files. A path that is no folder holds nothing."""
    try:
        with os.scandir(folder) as found:
            yield from (entry for entry in found if not entry.name.startswith('.'))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise ReidkitError(f'Cannot read the folder {folder}: {error.strerror}.') from error


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding='utf-8-sig')
    except UnicodeDecodeError as error:
        raise ReidkitError(f'{path} is not UTF-8 text. Save it as UTF-8.') from error
    except OSError as error:
        raise ReidkitError(f'Cannot read {path}: {error.strerror}.') from error


def output_file(path: str | os.PathLike, suffix: str) -> Path:
    """Check a result's name before the work, so that a slip cannot overwrite a model or image."""
    path = Path(path).expanduser()
    if path.suffix.lower() != suffix:
        raise ReidkitError(f"The output's name must end in {suffix}, unlike {path}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def earlier_name(folder: Path, dated_by: Path, ending: str = '') -> Path:
    """A free name in ``folder`` for what would be overwritten, after the time of a file."""
    stem = time.strftime('earlier_%Y%m%d_%H%M%S', time.localtime(dated_by.stat().st_mtime))
    while (path := folder / f'{stem}{ending}').exists():
        stem += '+'
    return path


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the name ``path`` only once all of it is on the disk."""
    partial = path.with_name(f'{path.name}.partial')
    try:
        with partial.open('wb') as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ReidkitError(
            f'Could not write {path}: {error.strerror}. Files written earlier are intact.'
        ) from error
    finally:
        partial.unlink(missing_ok=True)
