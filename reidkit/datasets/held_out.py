"""A validation set cut from a benchmark's training identities."""

from typing import Any

import numpy as np

from reidkit.datasets.base import ImageSet, ReIDDataset, TestSet
from reidkit.errors import ReidkitError
from reidkit.registry import DATASETS


@DATASETS.register_module()
class HeldOut(ReIDDataset):
    """Tests on some training identities of ``dataset``, so that choices never see its test set.

    Args:
        test_identities: How many are held out. Each of their images is a query against all.
        train_identities: How many of the others are trained on. None for all.
    """

    def __init__(
        self,
        data_root: str,
        dataset: dict,
        test_identities: int = 150,
        train_identities: int | None = None,
    ) -> None:
        self._whole = DATASETS.build(dataset, default_args=dict(data_root=data_root))
        self._images = self._whole.train_set()
        if self._images.ids is None:
            raise ReidkitError('HeldOut needs training images with identities.')
        names = np.random.default_rng(0).permutation(np.unique(self._images.ids))
        rest = len(names) - test_identities
        trained = rest if train_identities is None else train_identities
        if test_identities < 1 or not 0 < trained <= rest:
            raise ReidkitError(
                f'HeldOut cannot take {test_identities} test and {trained} training identities '
                f'from {len(names)}.'
            )
        self._tested, self._trained = np.split(
            names[: test_identities + trained], [test_identities]
        )

    def train_set(self) -> ImageSet:
        return self._images_of(self._trained)

    def test_set(self) -> TestSet:
        return TestSet.among(self._images_of(self._tested))

    def describe(self) -> dict[str, Any]:
        whole = self._whole.describe()
        return {**whole, 'name': f'{whole["name"]}, held out'}

    def _images_of(self, identities: np.ndarray) -> ImageSet:
        return self._images.select(
            np.flatnonzero(np.isin(np.asarray(self._images.ids), identities))
        )
