"""What the benchmarks share: finding a copy on disk, listing its splits and checking the counts."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from mmengine.logging import print_log

from reidkit.datasets.base import ImageSet, ReIDDataset, TestSet
from reidkit.datasets.benchmarks import listing
from reidkit.datasets.benchmarks.listing import Record
from reidkit.errors import ReidkitError
from reidkit.files import visible_entries

MARKET_FOLDERS = {'train': 'bounding_box_train', 'query': 'query', 'gallery': 'bounding_box_test'}
JUNK_IDENTITY = -1
MAX_NESTING = 3  # as in cuhk03/cuhk03-np/detected
SAMPLED_NAMES = 200


class Counts(NamedTuple):
    """A split's official size. None stands for a figure that is not confirmed."""

    identities: int | None
    images: int | None


class Copy(NamedTuple):
    root: Path
    variant: str | None


class Benchmark(ReIDDataset):
    """A published dataset. A subclass declares where it lives and what it should hold.

    Args:
        data_root: The folder that holds the datasets, or this dataset's own folder.
    """

    title: ClassVar[str]
    #: A sentence saying where the makers publish it.
    source: ClassVar[str]
    #: The usual names of its folder and of those around it; the first is shown in messages.
    folder_names: ClassVar[tuple[str, ...]] = ()
    #: By split, a folder of images whose names start ``<identity>_c<camera>``.
    split_folders: ClassVar[dict[str, str]] = MARKET_FOLDERS
    #: A regular expression for the start of its file names, to tell it from its lookalikes.
    name_form: ClassVar[str] = listing.IDENTITY_AND_CAMERA.pattern
    #: Whether no other dataset has such names, so that they outweigh the folder's name.
    name_form_is_unique: ClassVar[bool] = False
    official_counts: ClassVar[dict[str, Counts]] = {}

    variant: str | None = None

    def __init__(self, data_root: str | Path = 'data') -> None:
        self.root, self.variant = self._locate(Path(os.path.abspath(os.path.expanduser(data_root))))
        self._splits: dict[str, ImageSet] = {}
        self._count_differences: dict[str, dict[str, dict[str, int]]] = {}

    def train_set(self) -> ImageSet:
        return self._split('train')

    def test_set(self) -> TestSet:
        if not self.split_folders.keys() >= {'query', 'gallery'}:
            raise ReidkitError(
                f'{self.title} has no query and gallery among its split_folders. Use it as a '
                'labelled source, and test on another dataset.'
            )
        return TestSet.from_splits(self._split('query'), self._split('gallery'))

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            'variant': self.variant,
            'root': str(self.root),
            'count_differences': dict(self._count_differences),
        }

    # Reading a split

    def _split(self, split: str) -> ImageSet:
        if split not in self._splits:
            images = listing.to_image_set(self._records(split))
            if not images:
                raise self._layout_error(f"has no images in its '{split}' split in {self.root}.")
            self._check_counts(split, images)
            self._splits[split] = images
        return self._splits[split]

    def _records(self, split: str) -> Iterable[Record]:
        records = listing.read_folder(self._require(self.split_folders[split]))
        return (record for record in records if record.identity != JUNK_IDENTITY)

    def _require(self, relative_path: str) -> Path:
        path = listing.find_entry(self.root, relative_path)
        if path is None:
            raise self._layout_error(f'is incomplete: {self.root / relative_path} is missing.')
        return path

    def _official(self, split: str) -> Counts:
        return self.official_counts.get(split, Counts(None, None))

    def _check_counts(self, split: str, images: ImageSet) -> None:
        found = images.counts()
        differences = {
            what: {'found': found[what], 'official': official}
            for what, official in self._official(split)._asdict().items()
            if official not in (None, found[what])
        }
        if differences:
            self._count_differences[split] = differences
            summary = ' and '.join(
                f'{count["found"]:,} {what} (official: {count["official"]:,})'
                for what, count in differences.items()
            )
            print_log(
                f"The '{split}' split of {self.title} in {self.root} has {summary}. "
                'Scores may not be comparable with published ones.',
                logger='current',
                level=logging.WARNING,
            )

    # Finding the copy

    def _locate(self, data_root: Path) -> Copy:
        folders = list(self._folders_to_search(data_root, MAX_NESTING))
        # Keyed by the real path, so that a link to a copy is not a second copy.
        copies = {
            (folder.resolve(), variant): Copy(folder, variant)
            for folder in folders
            for variant in self._variants_in(folder)
        }.values()
        wanted = [copy for copy in copies if self.variant in (None, copy.variant)]
        if len(wanted) == 1:
            return wanted[0]
        if wanted:
            by_variant = len({copy.variant for copy in wanted}) > 1
            raise ReidkitError(
                f'Found {len(wanted)} copies of {self.title}: {_enumerated(wanted)}. Choose one by '
                'giving its folder as --data-root'
                + (", or with the dataset's `variant` setting." if by_variant else '.')
            )
        if copies:
            raise self._layout_error(
                f"was not found with variant='{self.variant}', only as {_enumerated(copies)}."
            )
        reasons = ''.join(f'\n{reason}' for reason in map(self._why_not, folders) if reason)
        raise self._layout_error(
            f'was not found. Looked in {data_root} and its subfolders named '
            f'{", ".join(self.folder_names)}.{reasons}'
        )

    def _folders_to_search(self, folder: Path, depth: int) -> Iterator[Path]:
        yield folder
        if depth:
            names = [entry.name for entry in visible_entries(folder) if entry.is_dir()]
            for name in sorted(filter(self._is_usual_name, names)):
                yield from self._folders_to_search(folder / name, depth - 1)

    def _variants_in(self, folder: Path) -> list[str | None]:
        """The variants whose splits lie directly in ``folder``. An only release is ``None``."""
        return [None] if self._owner_of(folder) == self.title else []

    def _owner_of(self, folder: Path) -> str | None:
        """The title of the dataset in ``folder``, among those laid out like this one."""
        found = (listing.find_entry(folder, name) for name in self.split_folders.values())
        split_folders = [path for path in found if path is not None]
        if not split_folders:
            return None
        lookalikes = {
            other
            for other in (type(self), *Benchmark.__subclasses__())
            if other.folder_names
            and other.split_folders.get('train') == self.split_folders.get('train')
        }
        names = _sample_names(split_folders)
        named = {other for other in lookalikes if other._is_usual_name(folder.name)}
        fitting = {other for other in lookalikes if other._fits(names)}
        # A class that declares no form fits any names, which proves little.
        declared = {other for other in fitting if other.name_form != Benchmark.name_form}
        unique = {other for other in declared if other.name_form_is_unique}
        # From the strongest claim to the weakest.
        strongest_claims = (named & declared) or unique or named or declared or fitting
        titles = {owner.title for owner in strongest_claims}
        return titles.pop() if len(titles) == 1 else None

    @classmethod
    def _fits(cls, file_names: list[str]) -> bool:
        form = re.compile(cls.name_form, re.IGNORECASE)
        return bool(file_names) and all(map(form.match, file_names))

    @classmethod
    def _is_usual_name(cls, folder_name: str) -> bool:
        return _plain(folder_name) in map(_plain, cls.folder_names)

    # Messages

    def _why_not(self, folder: Path) -> str | None:
        """Why a searched folder was passed over, where that is not obvious."""
        if not folder.is_dir():
            return f'There is no folder {folder}.'
        if owner := self._owner_of(folder):
            return f'{folder} holds {owner}, judging by its name or those of its images.'
        if listing.holds_any(folder, self.split_folders.values()):
            return (
                f'{folder} has the layout, but its images are not named like those of '
                f'{self.title} alone. If it is that dataset, name it {self.folder_names[0]}.'
            )
        return None

    def _layout(self) -> list[str]:
        """The lines of the expected tree, below the dataset's folder."""
        return [f'{name}/' for name in self.split_folders.values()]

    def _layout_error(self, problem: str) -> ReidkitError:
        tree = ''.join(f'    {line}\n' for line in self._layout())
        return ReidkitError(
            f'{self.title} {problem}\nExpected layout:\n  {self.folder_names[0]}/\n{tree}'
            f'Give that folder, or the one that holds it, as --data-root.\n{self.source}'
        )


def _sample_names(folders: list[Path]) -> list[str]:
    """Some image names. Malformed ones are left for the listing to report."""
    names = (entry.name for folder in folders for entry in listing.image_entries(folder))
    return list(itertools.islice(filter(listing.IDENTITY_AND_CAMERA.match, names), SAMPLED_NAMES))


def _plain(folder_name: str) -> str:
    """The name without case and punctuation, which vary from one toolkit to the next."""
    return re.sub(r'[\W_]', '', folder_name.lower())


def _enumerated(copies: Iterable[Copy]) -> str:
    return ', '.join(f'{root} ({variant})' if variant else str(root) for root, variant in copies)
