"""The synthetic set's splits, and its files in the cache."""

import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from filelock import FileLock

from reidkit.cache import cache_folder
from reidkit.datasets.base import ImageSet, ReIDDataset, TestSet, Trial
from reidkit.errors import ReidkitError, require_whole
from reidkit.registry import DATASETS
from reidkit.structures import INFRARED, VISIBLE

from .cameras import Camera
from .people import Wardrobe

# Raise it with any change to the pixels, or caches will go on serving the old ones.
DRAWING_VERSION = 3
CAMERA_COUNT = 4

# Separate random streams, so that a person looks the same whatever the size of the set.
_DOMAIN_STREAM, _TRAIN_STREAM, _TEST_STREAM = range(3)


@DATASETS.register_module()
class SyntheticPeople(ReIDDataset):
    """Drawn people seen by four cameras, as 64 x 32 images written to the cache on first use.

    Each person's images go round the cameras in turn. For a test identity, the first image from
    each camera is a query and the others are in the gallery.

    Args:
        data_root: Unused, since nothing is read from a dataset folder.
        domain: Each number has its own people, taste in clothes and cameras.
        infrared: Make half of the cameras infrared. ``infrared_cameras`` lists them. The
            first protocols then search across the modalities.
        train_identities: People in the training set.
        test_identities: Other people, in the test set.
        images_per_identity: At least 8, which gives every camera a query and a gallery image.
    """

    def __init__(
        self,
        data_root: str | Path | None = None,
        domain: int = 0,
        infrared: bool = False,
        train_identities: int = 96,
        test_identities: int = 80,
        images_per_identity: int = 16,
    ) -> None:
        if not isinstance(infrared, bool):
            raise ReidkitError(
                f'SyntheticPeople: infrared must be True or False, not {infrared!r}.'
            )
        require_whole(self, 0, domain=domain)
        require_whole(self, 1, train_identities=train_identities, test_identities=test_identities)
        require_whole(self, 2 * CAMERA_COUNT, images_per_identity=images_per_identity)
        self.domain, self.infrared = int(domain), infrared
        self.train_identities, self.test_identities = int(train_identities), int(test_identities)
        self.images_per_identity = int(images_per_identity)
        self.infrared_cameras = tuple(range(CAMERA_COUNT // 2, CAMERA_COUNT)) if infrared else ()

    def train_set(self) -> ImageSet:
        images = self._images(self._drawn_folder())
        return images.select(np.arange(self.train_identities * self.images_per_identity))

    def test_set(self) -> TestSet:
        images = self._images(self._drawn_folder())
        indices = np.arange(self.train_identities * self.images_per_identity, len(images))
        is_query = indices % self.images_per_identity < CAMERA_COUNT
        query, gallery = images.select(indices[is_query]), images.select(indices[~is_query])
        standard = TestSet.from_splits(query, gallery)
        if not self.infrared:
            return standard
        sides = (np.flatnonzero(standard.images.modalities == it) for it in (INFRARED, VISIBLE))
        across = Trial(*sides)
        protocols = {'infrared_to_visible': [across], 'visible_to_infrared': [across.swapped()]}
        return TestSet(standard.images, protocols | standard.protocols)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), **self._settings()}

    def _settings(self) -> dict[str, int]:
        return {
            'drawing_version': DRAWING_VERSION,
            'domain': self.domain,
            'infrared': self.infrared,
            'train_identities': self.train_identities,
            'test_identities': self.test_identities,
            'images_per_identity': self.images_per_identity,
        }

    def _images(self, folder: Path) -> ImageSet:
        """Every image, person by person, with the training identities first."""
        count = (self.train_identities + self.test_identities) * self.images_per_identity
        ids, shots = np.divmod(np.arange(count), self.images_per_identity)
        cameras = shots % CAMERA_COUNT
        paths = [
            f'{folder / f"{identity:04d}_c{camera}_{shot:03d}.png"}'
            for identity, camera, shot in zip(ids, cameras, shots, strict=True)
        ]
        modalities = np.where(np.isin(cameras, self.infrared_cameras), INFRARED, VISIBLE)
        return ImageSet(paths, ids, cameras, modalities if self.infrared else None)

    def _drawn_folder(self) -> Path:
        key = '-'.join(f'{name}_{value:d}' for name, value in self._settings().items())
        folder = cache_folder('synthetic') / key
        with FileLock(folder.with_suffix('.lock')):
            # Cache cleaners delete single files, so the folder alone proves nothing.
            if not all(Path(path).is_file() for path in self._images(folder).paths):
                unfinished = folder.with_suffix('.partial')
                for stale in (folder, unfinished):
                    shutil.rmtree(stale, ignore_errors=True)
                unfinished.mkdir()
                self._draw(unfinished)
                unfinished.rename(folder)
        return folder

    def _draw(self, folder: Path) -> None:
        rng = np.random.default_rng([self.domain, _DOMAIN_STREAM])
        wardrobe = Wardrobe(rng)
        cameras = self._set_up_cameras(rng)
        paths = iter(self._images(folder).paths)
        splits = {_TRAIN_STREAM: self.train_identities, _TEST_STREAM: self.test_identities}
        for stream, identities in splits.items():
            for identity in range(identities):
                rng = np.random.default_rng([self.domain, stream, identity])
                person = wardrobe.sample_person(rng)
                for shot in range(self.images_per_identity):
                    _write_png(next(paths), cameras[shot % CAMERA_COUNT].photograph(person, rng))

    def _set_up_cameras(self, rng: np.random.Generator) -> list[Camera]:
        # Evenly spread casts and lights keep all domains about equally hard.
        hues = rng.random() + np.arange(CAMERA_COUNT) / CAMERA_COUNT
        lights = rng.permutation(np.linspace(-1, 1, CAMERA_COUNT))
        return [
            Camera(hues[index], lights[index], index in self.infrared_cameras, rng)
            for index in range(CAMERA_COUNT)
        ]


def _write_png(path: str, image: np.ndarray) -> None:
    # cv2.imwrite would answer a full disk with False rather than an error.
    _, encoded = cv2.imencode('.png', cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    Path(path).write_bytes(encoded.tobytes())
