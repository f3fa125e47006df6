"""Samplers turn labels into an epoch's batches of image indices."""

from collections.abc import Iterator

import numpy as np

from reidkit.errors import ReidkitError, require_whole
from reidkit.registry import SAMPLERS


@SAMPLERS.register_module()
class PKSampler:
    """Batches of ``identities`` classes with ``instances`` consecutive images each.

    The batch is global: processes share it. Each pass visits the classes in a new order and drops
    the incomplete last batch. Classes repeat within a batch only if there are too few to fill one.
    Without ``repeat_singletons``, a class of one image takes one place, and more classes fit.
    With ``views``, the batch holds that many copies of itself, to be augmented separately.
    """

    views = 1

    def __init__(
        self,
        identities: int = 16,
        instances: int = 4,
        repeat_singletons: bool = True,
        views: int = 1,
    ) -> None:
        require_whole(self, 1, views=views)
        if identities < 3 or instances < 1:
            raise ReidkitError(
                f'A batch of {identities} identities x {instances} instances cannot work: it needs '
                'at least 3 identities to tell apart, and an image of each. For a smaller batch, '
                'lower `instances` rather than `identities`.'
            )
        self.identities = identities
        self.instances = instances
        self.repeat_singletons = repeat_singletons
        self.views = views

    @property
    def batch_size(self) -> int:
        return self.identities * self.instances * self.views

    def __call__(
        self,
        labels: np.ndarray,
        cameras: np.ndarray | None,
        iterations: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Indices of shape (iterations, batch size). Negative labels are never drawn."""
        inliers = np.flatnonzero(labels >= 0)
        if not len(inliers):
            raise ReidkitError('There is nothing to sample: every image is an outlier.')
        inliers = inliers[np.argsort(labels[inliers], kind='stable')]
        members = np.split(inliers, np.flatnonzero(np.diff(labels[inliers])) + 1)
        classes = self._classes(len(members), rng)
        wanted = iterations * self.batch_size // self.views
        drawn: list[int] = []
        while len(drawn) < wanted:
            pool = members[next(classes)]
            alone = len(pool) == 1 and not self.repeat_singletons
            drawn.extend(pool if alone else self.draw(pool, cameras, rng))
        return np.tile(np.reshape(drawn[:wanted], (iterations, -1)), self.views)

    def draw(
        self, members: np.ndarray, cameras: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Choose ``instances`` of one class's ``members``."""
        return rng.choice(members, self.instances, replace=len(members) < self.instances)

    def _classes(self, count: int, rng: np.random.Generator) -> Iterator[int]:
        per_pass = max(count - count % self.identities, self.identities)
        while True:
            yield from np.resize(rng.permutation(count), per_pass).tolist()


@SAMPLERS.register_module()
class CameraAwareSampler(PKSampler):
    """Draws one image of a class, then the rest from its other cameras where it has any."""

    def draw(
        self, members: np.ndarray, cameras: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        first = rng.choice(members)
        pool = members[:0] if cameras is None else members[cameras[members] != cameras[first]]
        if not len(pool):
            pool = members[members != first] if len(members) > 1 else members
        rest = rng.choice(pool, self.instances - 1, replace=len(pool) < self.instances)
        return np.append(first, rest)
