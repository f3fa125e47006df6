"""Reading identities and cameras from file names and list files, without opening an image."""

import functools
import os
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reidkit.datasets.base import ImageSet
from reidkit.errors import ReidkitError
from reidkit.files import read_text, visible_entries

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp')
IDENTITY_AND_CAMERA = re.compile(r'(-1|\d+)_c(\d+)')
LIST_LINE = re.compile(r'(\S+)\s+(\d+)')


class Record(NamedTuple):
    path: str
    identity: int
    camera: int | None = None
    modality: str | None = None


def to_image_set(records: Iterable[Record]) -> ImageSet:
    """The records in the order of their paths."""
    ordered = sorted(records)
    cameras = [record.camera for record in ordered]
    modalities = [record.modality for record in ordered]
    return ImageSet(
        [record.path for record in ordered],
        np.array([record.identity for record in ordered], dtype=np.int64),
        None if None in cameras else np.array(cameras, dtype=np.int64),
        None if None in modalities else np.array(modalities),
    )


def drawn_galleries(groups: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """The field's ten galleries, each with one image of every group."""
    generators = map(random.Random, range(10))  # private ones leave the draws of training alone
    return [np.array([it.choice(group) for group in groups], int) for it in generators]


def image_entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    return (
        entry for entry in visible_entries(folder) if entry.name.lower().endswith(IMAGE_SUFFIXES)
    )


def find_entry(folder: Path, relative_path: str) -> Path | None:
    """``folder / relative_path`` as it is spelled on disk, in whatever letter case."""
    for part in relative_path.split('/'):
        if not os.path.lexists(folder / part):
            names = (entry.name for entry in visible_entries(folder))
            spellings = [name for name in names if name.lower() == part.lower()]
            if not spellings:
                return None
            part = min(spellings)
        folder = folder / part
    return folder


def holds_any(folder: Path, relative_paths: Iterable[str]) -> bool:
    return any(find_entry(folder, path) for path in relative_paths)


def read_folder(folder: Path) -> Iterator[Record]:
    """The images of a folder, whose names start ``<identity>_c<camera>``."""
    for entry in image_entries(folder):
        fields = IDENTITY_AND_CAMERA.match(entry.name)
        if fields is None:
            raise ReidkitError(
                f'Cannot read an identity and a camera from the name of {entry.path}. Names start '
                '<identity>_c<camera>, as in 0002_c1. Move the file away if it does not belong.'
            )
        yield Record(entry.path, int(fields[1]), int(fields[2]))


def read_list(
    list_file: Path,
    image_folder: Path,
    suffix: str = '',
    camera_form: re.Pattern[str] | None = None,
) -> Iterator[Record]:
    """The images of a list whose lines are ``<path under image_folder, less suffix> <identity>``.

    The first group of ``camera_form`` is the camera in a file's name.
    """

    # One listing per folder costs far less than one stat per image on a network disk.
    @functools.cache
    def paths_by_name(subfolder: str) -> dict[str, str]:
        return {entry.name: entry.path for entry in image_entries(image_folder / subfolder)}

    for number, line in _numbered_lines(list_file):
        where = f'{list_file}, line {number}'
        fields = LIST_LINE.fullmatch(line)
        if fields is None:
            raise ReidkitError(f"{where}: expected '<image> <identity number>', found {line!r}.")
        subfolder, _, name = (fields[1].replace('\\', '/') + suffix).rpartition('/')
        path = paths_by_name(subfolder).get(name)
        if path is None:
            raise ReidkitError(f'{where}: the image {image_folder / subfolder / name} is missing.')
        camera = None
        if camera_form is not None:
            camera_field = camera_form.match(name)
            if camera_field is None:
                raise ReidkitError(f'{where}: cannot read a camera from the name {name}.')
            camera = int(camera_field[1])
        yield Record(path, int(fields[2]), camera)


def read_identities(list_file: Path) -> set[int]:
    """The numbers in a file such as ``1,2,5``."""
    identities = set()
    for number, line in _numbered_lines(list_file):
        for field in filter(None, re.split(r'[,;\s]', line)):
            if not field.isdecimal():
                raise ReidkitError(f'{list_file}, line {number}: {field!r} is not an identity.')
            identities.add(int(field))
    return identities


def _numbered_lines(list_file: Path) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, read_text(list_file).splitlines()), start=1)
    return [(number, line) for number, line in lines if line]
