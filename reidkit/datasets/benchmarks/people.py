"""The person benchmarks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from reidkit.datasets.benchmarks import listing
from reidkit.datasets.benchmarks.benchmark import Benchmark, Counts
from reidkit.datasets.benchmarks.listing import Record
from reidkit.errors import require_choice
from reidkit.registry import DATASETS


@DATASETS.register_module()
class Market1501(Benchmark):
    """Market-1501. ``distractors`` adds the 500k extra gallery images of the folder ``images``."""

    title = 'Market-1501'
    source = 'Its makers publish it at https://zheng-lab.cecs.anu.edu.au/Project/project_reid.html'
    folder_names = ('Market-1501-v15.09.15', 'market1501', 'market')
    name_form = r'-?\d+_c[1-6]s\d_\d{6}_\d\d\.'
    name_form_is_unique = True
    official_counts: ClassVar = {
        'train': Counts(751, 12_936),
        'query': Counts(750, 3_368),
        'gallery': Counts(751, 15_913),  # 750 people and the distractor identity
    }
    DISTRACTOR_IDENTITY = 0

    def __init__(self, data_root: str | Path = 'data', distractors: bool = False) -> None:
        self.distractors = distractors
        super().__init__(data_root)
        self.variant = '500k' if distractors else None

    def _records(self, split: str) -> Iterator[Record]:
        yield from super()._records(split)
        if split == 'gallery' and self.distractors:
            extra = list(listing.read_folder(self._require('images')))
            if not extra:
                raise self._layout_error(f'has no distractors in {self.root / "images"}.')
            yield from (record._replace(identity=self.DISTRACTOR_IDENTITY) for record in extra)

    def _official(self, split: str) -> Counts:
        official = super()._official(split)
        if split == 'gallery' and self.distractors:
            return official._replace(images=None)  # "500k" is not a confirmed count
        return official

    def _layout(self) -> list[str]:
        return super()._layout() + (['images/  (the 500k distractors)'] if self.distractors else [])


@DATASETS.register_module()
class DukeMTMCreID(Benchmark):
    """DukeMTMC-reID, for those who hold a copy from before its withdrawal."""

    title = 'DukeMTMC-reID'
    source = 'Its makers have withdrawn it, so there is no download.'
    folder_names = ('DukeMTMC-reID', 'dukemtmc', 'duke')
    name_form = r'\d+_c[1-8]_f\d+\.'
    name_form_is_unique = True
    official_counts: ClassVar = {
        'train': Counts(702, 16_522),
        'query': Counts(702, 2_228),
        'gallery': Counts(1_110, 17_661),
    }


@DATASETS.register_module()
class MSMT17(Benchmark):
    """MSMT17, trained on train plus val.

    The release is recognised from the contents. ``variant`` chooses where there are several:
    ``'V1'``, ``'V2'`` (blurred faces) or ``'repack'`` (Market-1501's layout).
    """

    title = 'MSMT17'
    source = 'Its makers publish it at https://www.pkuvmc.com/dataset.html'
    folder_names = ('MSMT17_V1', 'MSMT17_V2', 'msmt17', 'msmt')
    name_form = r'\d+_c(0?[1-9]|1[0-5])_\d+\.jpg'
    official_counts: ClassVar = {
        'train': Counts(1_041, 32_621),
        'query': Counts(3_060, 11_659),
        'gallery': Counts(3_060, 82_161),
    }
    REPACK = 'repack'
    IMAGE_FOLDERS: ClassVar = {'V1': ('train', 'test'), 'V2': ('mask_train_v2', 'mask_test_v2')}
    LISTS: ClassVar = {
        'train': ('list_train.txt', 'list_val.txt'),
        'query': ('list_query.txt',),
        'gallery': ('list_gallery.txt',),
    }
    ALL_LISTS = sum(LISTS.values(), ())
    CAMERA_FORM = re.compile(r'[^_]+_[^_]+_(\d+)_')

    def __init__(self, data_root: str | Path = 'data', variant: str | None = None) -> None:
        if variant is not None:
            require_choice('MSMT17 variant', variant, [*self.IMAGE_FOLDERS, self.REPACK])
        self.variant = variant
        super().__init__(data_root)

    def _variants_in(self, folder: Path) -> list[str | None]:
        variants: list[str | None] = [self.REPACK] if super()._variants_in(folder) else []
        # Folders named train and test prove nothing without the lists.
        if listing.holds_any(folder, self.ALL_LISTS):
            for variant, image_folders in self.IMAGE_FOLDERS.items():
                if listing.holds_any(folder, image_folders):
                    variants.append(variant)
        return variants

    def _records(self, split: str) -> Iterable[Record]:
        if self.variant not in self.IMAGE_FOLDERS:
            return super()._records(split)
        train_folder, test_folder = self.IMAGE_FOLDERS[self.variant]
        images = self._require(train_folder if split == 'train' else test_folder)
        return (
            record
            for name in self.LISTS[split]
            for record in listing.read_list(
                self._require(name), images, camera_form=self.CAMERA_FORM
            )
        )

    def _layout(self) -> list[str]:
        if self.variant == self.REPACK:
            return super()._layout()
        folders = zip(*self.IMAGE_FOLDERS.values(), strict=True)
        return [*(f'{v1}/  ({v2}/ in MSMT17_V2)' for v1, v2 in folders), *self.ALL_LISTS]


@DATASETS.register_module()
class CUHK03NP(Benchmark):
    """CUHK03 under the 767/700 protocol. ``variant`` is ``'detected'`` or ``'labeled'`` boxes."""

    title = 'CUHK03-NP'
    source = (
        "The protocol's makers publish it at "
        'https://github.com/zhunzhong07/person-re-ranking/tree/master/CUHK03-NP'
    )
    COUNTS_BY_VARIANT: ClassVar = {
        'detected': {'train': 7_365, 'query': 1_400, 'gallery': 5_332},
        'labeled': {'train': 7_368, 'query': 1_400, 'gallery': 5_328},
    }
    folder_names = ('cuhk03-np', 'cuhk03', *COUNTS_BY_VARIANT)
    name_form = r'\d+_c[12](?!\d).*\.png'
    variant: str

    def __init__(self, data_root: str | Path = 'data', variant: str = 'detected') -> None:
        require_choice('CUHK03-NP variant', variant, self.COUNTS_BY_VARIANT)
        self.variant = variant
        super().__init__(data_root)

    def _variants_in(self, folder: Path) -> list[str | None]:
        if not super()._variants_in(folder):
            return []
        # Only the folder's name tells the two apart; under another name, the setting is trusted.
        name = folder.name.lower()
        return [name if name in self.COUNTS_BY_VARIANT else self.variant]

    def _official(self, split: str) -> Counts:
        return Counts(767 if split == 'train' else 700, self.COUNTS_BY_VARIANT[self.variant][split])

    def _why_not(self, folder: Path) -> str | None:
        if listing.holds_any(folder, ['cuhk-03.mat', 'cuhk03_release']):
            return (
                f'{folder} holds the raw release (cuhk-03.mat), which reidkit does not read. '
                'Use the PNG files of CUHK03-NP.'
            )
        return super()._why_not(folder)

    def _layout(self) -> list[str]:
        return [f'{self.variant}/', *(f'  {line}' for line in super()._layout())]


@DATASETS.register_module()
class CUHK01(Benchmark):
    """CUHK01 as a labelled source, once converted to Market-1501's layout."""

    title = 'CUHK01'
    source = (
        'Its makers publish it at https://www.ee.cuhk.edu.hk/~xgwang/CUHK_identification.html and '
        'tools/benchmarks/convert_cuhk.py converts it.'
    )
    folder_names = ('cuhk01',)
    split_folders: ClassVar = {'train': 'bounding_box_train'}
    name_form = r'\d+_c[12]_0[1-4]\.png'
    name_form_is_unique = True
    official_counts: ClassVar = {'train': Counts(971, 3_884)}


@DATASETS.register_module()
class PersonX(Benchmark):
    """The synthetic PersonX subset that is used as a source domain."""

    title = 'PersonX'
    source = 'Its makers publish it at https://github.com/sxzrt/Instructions-of-the-PersonX-dataset'
    folder_names = ('PersonX', 'subset1')
    name_form = r'\d+_c0?(3|4|8|10|11|12)(?!\d)'
    official_counts: ClassVar = {
        'train': Counts(None, 9_840),
        'query': Counts(None, 5_136),
        'gallery': Counts(None, 30_816),
    }
