"""The visible-infrared benchmarks."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from reidkit.datasets.base import ImageSet, TestSet, Trial
from reidkit.datasets.benchmarks import listing
from reidkit.datasets.benchmarks.benchmark import Benchmark, Counts
from reidkit.datasets.benchmarks.listing import Record
from reidkit.errors import ReidkitError
from reidkit.registry import DATASETS
from reidkit.structures import INFRARED, MODALITIES, VISIBLE


class CrossModalBenchmark(Benchmark):
    """Its splits are named like 'train infrared'."""

    split_folders: ClassVar = {}
    #: Files or folders, any of which shows that a folder holds this dataset.
    landmarks: ClassVar[tuple[str, ...]]

    def train_set(self) -> ImageSet:
        return self._both('train')

    def _modality_records(self, part: str, modality: str) -> Iterator[Record]:
        raise NotImplementedError

    def _records(self, split: str) -> Iterator[Record]:
        part, modality = split.split()
        return (it._replace(modality=modality) for it in self._modality_records(part, modality))

    def _both(self, part: str) -> ImageSet:
        visible, infrared = (self._split(f'{part} {modality}') for modality in MODALITIES)
        return visible + infrared

    def _variants_in(self, folder: Path) -> list[str | None]:
        return [None] if listing.holds_any(folder, self.landmarks) else []

    def _by_camera(
        self, prefix: str, cameras: Collection[int], identities: Collection[int]
    ) -> Iterator[Record]:
        """The images in ``<prefix><camera>/<identity>/``. Not every camera saw everyone."""
        for camera in cameras:
            folder = self._require(f'{prefix}{camera}')
            for identity in identities:
                for entry in listing.image_entries(folder / f'{identity:04}'):
                    yield Record(entry.path, identity, camera)


@DATASETS.register_module()
class SYSUMM01(CrossModalBenchmark):
    """SYSU-MM01, trained on train plus val, and scored all-search and indoor."""

    title = 'SYSU-MM01'
    source = 'Its makers lend it under an agreement: https://github.com/wuancong/SYSU-MM01'
    folder_names = ('SYSU-MM01', 'sysu', 'ori_data')
    landmarks = ('exp/test_id.txt', 'exp/train_id.txt', 'cam6')
    official_counts: ClassVar = {
        'train visible': Counts(395, 22_258),
        'train infrared': Counts(395, 11_909),
        'test visible': Counts(96, 6_775),
        'test infrared': Counts(96, 3_803),
    }
    CAMERAS: ClassVar = {VISIBLE: (1, 2, 4, 5), INFRARED: (3, 6)}
    GALLERY_CAMERAS: ClassVar = {'all_search': CAMERAS[VISIBLE], 'indoor': (1, 2)}
    ID_LISTS: ClassVar = {'train': ('train', 'val'), 'test': ('test',)}

    def test_set(self) -> TestSet:
        images = self._both('test')
        query = _of_modality(images, INFRARED)
        protocols = {}
        for name, cameras in self.GALLERY_CAMERAS.items():
            pool = np.flatnonzero(np.isin(np.asarray(images.cameras), cameras))
            protocols[name] = _single_shot_trials(images, query, pool)
        return TestSet(images, protocols, dict(hidden_cameras={3: 2}, rank_identities=True))

    def _modality_records(self, part: str, modality: str) -> Iterator[Record]:
        lists = (self._require(f'exp/{name}_id.txt') for name in self.ID_LISTS[part])
        identities = set().union(*map(listing.read_identities, lists))
        return self._by_camera('cam', self.CAMERAS[modality], identities)

    def _layout(self) -> list[str]:
        return ['cam1/ to cam6/  (each with 0001/0001.jpg, ...)', 'exp/{train,val,test}_id.txt']


@DATASETS.register_module()
class RegDB(CrossModalBenchmark):
    """RegDB, in both directions. Each ``split`` needs a training run of its own."""

    title = 'RegDB'
    source = 'Its makers lend it under an agreement: http://dm.dongguk.edu/link.html'
    folder_names = ('RegDB',)
    exclusive_splits = range(1, 11)
    LIST_NAMES: ClassVar = {VISIBLE: 'visible', INFRARED: 'thermal'}
    landmarks = ('Thermal', *(f'idx/test_thermal_{split}.txt' for split in exclusive_splits))

    def __init__(self, data_root: str | Path = 'data', split: int = 1) -> None:
        if split not in self.exclusive_splits:
            raise ReidkitError(f'RegDB has the splits 1 to 10, not {split}.')
        self.split = split
        super().__init__(data_root)

    def test_set(self) -> TestSet:
        images = self._both('test')
        across = Trial(_of_modality(images, VISIBLE), _of_modality(images, INFRARED))
        protocols = {'visible_to_infrared': [across], 'infrared_to_visible': [across.swapped()]}
        return TestSet(images, protocols)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), 'split': self.split}

    def _modality_records(self, part: str, modality: str) -> Iterator[Record]:
        list_file = self._require(f'idx/{part}_{self.LIST_NAMES[modality]}_{self.split}.txt')
        camera = 1 + MODALITIES.index(modality)
        return (it._replace(camera=camera) for it in listing.read_list(list_file, self.root))

    def _official(self, split: str) -> Counts:
        return Counts(206, 2_060)

    def _layout(self) -> list[str]:
        return ['Visible/', 'Thermal/', 'idx/{train,test}_{visible,thermal}_{1..10}.txt']


@DATASETS.register_module()
class LLCM(CrossModalBenchmark):
    """LLCM, in both directions.

    Args:
        swap_visible_to_infrared: Score that direction as the makers' scripts do, with the drawn
            infrared images as queries against all visible ones.
    """

    title = 'LLCM'
    source = 'Its makers lend it under an agreement: https://github.com/ZYK100/LLCM'
    folder_names = ('LLCM',)
    landmarks = ('idx/train_nir.txt', 'test_nir')
    SHORT_NAMES: ClassVar = {VISIBLE: 'vis', INFRARED: 'nir'}
    CAMERAS: ClassVar = {VISIBLE: range(1, 10), INFRARED: (1, 2, 4, 5, 6, 7, 8, 9)}
    CAMERA_FORM = re.compile(r'.*?_c(\d+)')

    def __init__(
        self, data_root: str | Path = 'data', swap_visible_to_infrared: bool = False
    ) -> None:
        self.swap_visible_to_infrared = swap_visible_to_infrared
        super().__init__(data_root)

    def test_set(self) -> TestSet:
        images = self._both('test')
        visible, infrared = (_of_modality(images, modality) for modality in MODALITIES)
        protocols = {'infrared_to_visible': _single_shot_trials(images, infrared, visible)}
        trials = _single_shot_trials(images, visible, infrared)
        if self.swap_visible_to_infrared:
            protocols['visible_to_infrared_swapped'] = [trial.swapped() for trial in trials]
        else:
            protocols['visible_to_infrared'] = trials
        return TestSet(images, protocols, dict(rank_identities=True))

    def _modality_records(self, part: str, modality: str) -> Iterator[Record]:
        name = self.SHORT_NAMES[modality]
        if part == 'train':
            list_file = self._require(f'idx/train_{name}.txt')
            return listing.read_list(list_file, self.root, camera_form=self.CAMERA_FORM)
        identities = listing.read_identities(self._require('idx/test_id.txt'))
        return self._by_camera(f'test_{name}/cam', self.CAMERAS[modality], identities)

    def _layout(self) -> list[str]:
        lists = 'idx/{train_vis,train_nir,test_id}.txt'
        return ['vis/', 'nir/', 'test_vis/cam1/ to cam9/', 'test_nir/  (without cam3/)', lists]


def _of_modality(images: ImageSet, modality: str) -> np.ndarray:
    return np.flatnonzero(images.modalities == modality)


def _single_shot_trials(images: ImageSet, query: np.ndarray, pool: np.ndarray) -> list[Trial]:
    """The field's galleries: one image of the ``pool`` for each identity and camera."""
    sightings = list(zip(np.asarray(images.ids), np.asarray(images.cameras), strict=True))
    ordered = sorted(pool.tolist(), key=sightings.__getitem__)  # names stay sorted within a folder
    folders = [list(group) for _, group in itertools.groupby(ordered, sightings.__getitem__)]
    return [Trial(query, gallery) for gallery in listing.drawn_galleries(folders)]
