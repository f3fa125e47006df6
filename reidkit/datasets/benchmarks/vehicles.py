"""The vehicle benchmarks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from reidkit.datasets.base import ImageSet, TestSet, Trial
from reidkit.datasets.benchmarks import listing
from reidkit.datasets.benchmarks.benchmark import Benchmark, Counts
from reidkit.datasets.benchmarks.listing import Record
from reidkit.errors import ReidkitError, require_choice
from reidkit.registry import DATASETS


@DATASETS.register_module()
class VeRi776(Benchmark):
    """VeRi-776."""

    title = 'VeRi-776'
    source = 'Its makers publish it at https://vehiclereid.github.io/VeRi/'
    folder_names = ('VeRi', 'VeRi_with_plate', 'VeRi-776')
    split_folders: ClassVar = {
        'train': 'image_train',
        'query': 'image_query',
        'gallery': 'image_test',
    }
    name_form = r'\d{4}_c\d{3}_\d{8}_\d+\.'
    name_form_is_unique = True
    official_counts: ClassVar = {
        'train': Counts(576, 37_778),
        'query': Counts(200, 1_678),
        'gallery': Counts(200, 11_579),
    }


@DATASETS.register_module()
class VehicleX(Benchmark):
    """The synthetic VehicleX images of the 2020 AI City Challenge. They have no test split."""

    title = 'VehicleX'
    source = 'Its makers publish it at https://github.com/yorkeyao/VehicleX'
    folder_names = ('AIC20_ReID_Simulation', 'VehicleX')
    split_folders: ClassVar = {'train': 'image_train'}
    official_counts: ClassVar = {'train': Counts(1_362, None)}


@DATASETS.register_module()
class VehicleID(Benchmark):
    """PKU VehicleID, which has no cameras. ``protocols`` names the test lists to score."""

    title = 'VehicleID'
    source = 'Its makers publish it at https://www.pkuml.org/resources/pku-vehicleid.html'
    folder_names = ('VehicleID_V1.0', 'VehicleID')
    split_folders: ClassVar = {}
    official_counts: ClassVar = {
        'train': Counts(13_164, 113_346),
        'small': Counts(800, 6_493),
        'medium': Counts(1_600, 13_377),
        'large': Counts(2_400, 19_777),
    }
    LIST_FOLDER = 'train_test_split'
    TEST_LISTS: ClassVar = {
        'small': 'test_list_800.txt',
        'medium': 'test_list_1600.txt',
        'large': 'test_list_2400.txt',
    }
    LISTS: ClassVar = {'train': 'train_list.txt', **TEST_LISTS}

    def __init__(
        self,
        data_root: str | Path = 'data',
        protocols: str | Sequence[str] = ('small', 'medium', 'large'),
    ) -> None:
        names = [protocols] if isinstance(protocols, str) else protocols
        if not names:
            raise ReidkitError(f'VehicleID needs `protocols` from: {", ".join(self.TEST_LISTS)}.')
        for name in names:
            require_choice('VehicleID protocol', name, self.TEST_LISTS)
        self.protocols = list(names)
        super().__init__(data_root)

    def test_set(self) -> TestSet:
        lists = {name: _as_records(self._split(name)) for name in self.protocols}
        # An image that is in several lists is embedded once.
        records = sorted(set().union(*lists.values()))
        index_of = {record: index for index, record in enumerate(records)}
        protocols = {}
        for name, listed in lists.items():
            indices_by_identity: dict[int, list[int]] = {}
            for record in listed:
                indices_by_identity.setdefault(record.identity, []).append(index_of[record])
            groups = [indices for _, indices in sorted(indices_by_identity.items())]
            protocols[name] = [
                Trial(np.setdiff1d(np.concatenate(groups), gallery), gallery)
                for gallery in listing.drawn_galleries(groups)
            ]
        return TestSet(listing.to_image_set(records), protocols)

    def _variants_in(self, folder: Path) -> list[str | None]:
        return [None] if listing.holds_any(folder, [self.LIST_FOLDER]) else []

    def _records(self, split: str) -> Iterable[Record]:
        list_file = self._require(f'{self.LIST_FOLDER}/{self.LISTS[split]}')
        return listing.read_list(list_file, self._require('image'), suffix='.jpg')

    def _layout(self) -> list[str]:
        return ['image/', f'{self.LIST_FOLDER}/', *(f'  {name}' for name in self.LISTS.values())]


def _as_records(images: ImageSet) -> list[Record]:
    assert images.ids is not None
    return list(map(Record, images.paths, images.ids.tolist()))
