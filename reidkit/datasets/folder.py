"""A folder of your own images as a dataset."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import print_log

from reidkit.datasets.base import Images, ImageSet, ReIDDataset, TestSet
from reidkit.datasets.table import read_table, table_fields
from reidkit.errors import ReidkitError, require_choice, some_of, suggest
from reidkit.files import visible_entries
from reidkit.registry import DATASETS
from reidkit.structures import INFRARED, MODALITIES, VISIBLE

FIELDS = ('identity', 'camera', 'modality')
SUFFIXES = ('.jpg', '.jpeg', '.jfif', '.png', '.bmp', '.tif', '.tiff', '.webp', '.pgm', '.ppm')
_UNREAD_SUFFIXES = ('.heic', '.heif', '.avif', '.gif', '.jxl', '.jp2', '.dng', '.cr2', '.nef')
_OTHER_MODALITY_NAMES = dict(rgb=VISIBLE, vis=VISIBLE, ir=INFRARED, nir=INFRARED, thermal=INFRARED)


@dataclass(frozen=True)
class Layout:
    """Where the images' identities, cameras and modalities are written. All are optional.

    Args:
        subfolders: What each level of subfolders names, such as 'camera/identity'. '*' passes over
            a level.
        pattern: A regular expression whose groups are named after fields. It is searched for in
            the file's name or, if it holds a '/', in the path under the folder.
        table: A CSV file with a column 'path', and columns named after fields.
    """

    subfolders: Sequence[str] | str = ()
    pattern: str | None = None
    table: str | PathLike | None = None

    def fields(self) -> set[str]:
        """Which of the identity, camera and modality it gives."""
        groups = _compiled(self.pattern).groupindex if self.pattern else ()
        columns = table_fields(Path(self.table).expanduser()) if self.table else ()
        return {*self._levels(), *groups, *columns} - {'*'}

    def read(self, folder: str | PathLike) -> ImageSet:
        """Every image under ``folder`` by path, or that one image. An unknown identity is ''."""
        root = Path(folder).expanduser()
        one_image = root.is_file() and root.name.lower().endswith(SUFFIXES)
        root, names = (root.parent, [root.name]) if one_image else (root, image_names(root))
        fields: dict[str, list[str]] = {}
        for columns in self._sources(root, names):
            for field in columns:
                require_choice('field', field, FIELDS)
                if field in fields:
                    raise ReidkitError(f'The {field} is given in two ways. Keep one.')
            fields |= columns
        paths = [os.path.join(root, name) for name in names]
        for field in ('camera', 'modality'):
            if '' in fields.get(field, ()):
                raise ReidkitError(f'No {field} is given for {paths[fields[field].index("")]}.')
        if 'modality' in fields:
            fields['modality'] = list(map(_modality, fields['modality'], paths))
        return ImageSet(paths, *(np.array(fields[it]) if it in fields else None for it in FIELDS))

    def _levels(self) -> Sequence[str]:
        return self.subfolders.split('/') if isinstance(self.subfolders, str) else self.subfolders

    def _sources(self, root: Path, names: list[str]) -> Iterator[dict[str, list[str]]]:
        levels = self._levels()
        for level, field in enumerate(levels):
            if shallow := next((it for it in names if it.count('/') <= level), None):
                raise ReidkitError(f'{root / shallow} is not in subfolders {"/".join(levels)}.')
            if field != '*':
                yield {field: [name.split('/')[level] for name in names]}
        if self.pattern is not None:
            yield _matched(self.pattern, root, names)
        if self.table is not None:
            yield read_table(Path(self.table).expanduser(), root, names)


@DATASETS.register_module()
class ImageFolder(ReIDDataset):
    """A flat or nested folder of images. The last three settings are those of :class:`Layout`.

    Args:
        folder: The training images or, in a test set, the gallery. Relative paths start at
            ``data_root``.
        query: The test's queries. Without it, each image is a query against all the others.
    """

    def __init__(
        self,
        data_root: str,
        folder: str = '.',
        query: str | None = None,
        subfolders: Sequence[str] | str = (),
        pattern: str | None = None,
        table: str | None = None,
    ) -> None:
        def rooted(path: str) -> Path:
            return Path(data_root).expanduser() / Path(path).expanduser()

        self.folder, self.query = rooted(folder), None if query is None else rooted(query)
        self.layout = Layout(subfolders, pattern, table and rooted(table))

    def train_set(self) -> ImageSet:
        found = self.layout.read(self.folder)
        images = _logging_copies(found, without_copies(found))
        return images if images.ids is None or all(images.ids) else replace(images, ids=None)

    def test_set(self) -> TestSet:
        gallery = self._labelled(self.folder)
        if self.query is None:
            return TestSet.among(_logging_copies(gallery, without_copies(gallery)))
        query = self._labelled(self.query)
        # A query's copy in the gallery would be a match for nothing.
        unlike_queries = originals(query.paths + gallery.paths)[len(query) :] >= len(query)
        kept = gallery.select(np.flatnonzero(unlike_queries))
        if not len(kept):
            raise ReidkitError(f'Every image in the gallery {self.folder} is also a query.')
        return TestSet.from_splits(query, _logging_copies(gallery, kept))

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), 'folder': str(self.folder)}

    def _labelled(self, folder: Path) -> ImageSet:
        images = self.layout.read(folder)
        if images.ids is None or not any(images.ids):
            raise ReidkitError(
                f'The images in {folder} need identities to be scored. Give their subfolders, a '
                'pattern or a table.'
            )
        images = images.select(np.flatnonzero(images.ids != ''))
        if folder == self.folder and images.counts()['identities'] < 2:
            raise ReidkitError(
                f"All images in {folder} have the identity '{np.asarray(images.ids)[0]}', so any "
                'model would find them.'
            )
        return images


def listed(images: Images) -> ImageSet:
    """``images``, with each folder among them replaced by its files."""
    if isinstance(images, ImageSet):
        return images
    paths = map(os.path.expanduser, [images] if isinstance(images, str | PathLike) else images)
    groups = (Layout().read(it).paths if os.path.isdir(it) else [it] for it in paths)
    return ImageSet([path for group in groups for path in group])


def image_names(folder: Path) -> list[str]:
    """The sorted paths of the images under ``folder``, from there. Hidden files are left out."""
    if not folder.is_dir():
        raise ReidkitError(f'{folder} is not a folder.')
    files = sorted(_walk(folder, '', ()))
    names = [name for name in files if name.lower().endswith(SUFFIXES)]
    if not names:
        raise ReidkitError(f'{folder} holds no images. Their names end in {", ".join(SUFFIXES)}.')
    if others := [name for name in files if name.lower().endswith(_UNREAD_SUFFIXES)]:
        message = f'{len(others):,} image(s) in {folder} are in a format that is not read'
        # The log would mix with the table that `reidkit search` prints.
        print(f'{message}, and are left out: {some_of(others, 3)}', file=sys.stderr)
    return names


def originals(paths: Sequence[str]) -> np.ndarray:
    """For each file, the place of the first with the same bytes. An empty file is no copy."""
    sizes = np.zeros(len(paths), int)
    for index, path in enumerate(paths):
        with suppress(OSError):  # decoding will name such a file
            sizes[index] = os.path.getsize(path)
    _, size_of, repeats = np.unique(sizes, return_inverse=True, return_counts=True)
    first: dict[bytes, int] = {}
    places = np.arange(len(paths))
    for index in np.flatnonzero((repeats[size_of] > 1) & (sizes > 0)).tolist():
        with suppress(OSError), open(paths[index], 'rb') as file:
            places[index] = first.setdefault(hashlib.file_digest(file, 'sha256').digest(), index)
    return places


def without_copies(images: ImageSet) -> ImageSet:
    """Copies of one file would pass for a cluster, and find each other in a test."""
    return images.select(np.unique(originals(images.paths)))


def _logging_copies(found: ImageSet, kept: ImageSet) -> ImageSet:
    if copies := len(found) - len(kept):
        print_log(f'{copies:,} file(s) are exact copies of others, and count once.', 'current')
    return kept


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    if (real := folder.resolve()) in above:  # a link to its own parent
        return
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from _walk(Path(entry.path), f'{prefix}{entry.name}/', (*above, real))
        else:
            yield prefix + entry.name


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        expression = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise ReidkitError(f"The pattern '{pattern}' is no regular expression: {error}.") from error
    if not expression.groupindex:
        raise ReidkitError(f"The pattern '{pattern}' names no field, as (?P<camera>\\d+) does.")
    return expression


def _matched(pattern: str, root: Path, names: list[str]) -> dict[str, list[str]]:
    expression = _compiled(pattern)
    columns: dict[str, list[str]] = {field: [] for field in expression.groupindex}
    for name in names:
        match = expression.search(name if '/' in pattern else name.rpartition('/')[2])
        if match is None:
            raise ReidkitError(f"{root / name} does not fit the pattern '{pattern}'.")
        for field, value in match.groupdict('').items():
            columns[field].append(value)
    return columns


def _modality(name: str, path: str) -> str:
    modality = _OTHER_MODALITY_NAMES.get(name.lower(), name.lower())
    if modality not in MODALITIES:
        raise ReidkitError(f"{path} has the modality '{name}'. {suggest(name, MODALITIES)}")
    return modality
