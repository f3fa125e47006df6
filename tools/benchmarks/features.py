"""Features for the clustering and scoring benchmarks: synthetic ones, or those of real images."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

IMAGES_PER_IDENTITY = 20
CAMERAS = 6
_LATENT_DIM = 128


class Sample(NamedTuple):
    features: np.ndarray
    ids: np.ndarray
    cameras: np.ndarray


def synthetic(count: int, dim: int, seed: int = 0) -> Sample:
    """As in trained features, identities differ mostly along few axes, and cameras shift them."""
    rng = np.random.default_rng(seed)
    identities = max(count // IMAGES_PER_IDENTITY, 1)
    ids, cameras = rng.integers(identities, size=count), rng.integers(CAMERAS, size=count)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    spread = np.arange(1, _LATENT_DIM + 1, dtype=np.float32) ** -0.5
    people, shifts, axes = (
        normal(identities, _LATENT_DIM),
        normal(CAMERAS, _LATENT_DIM),
        normal(_LATENT_DIM, dim),
    )
    features = np.empty((count, dim), np.float32)
    for block in np.array_split(np.arange(count), count // 2000 + 1):
        noise = 0.7 * normal(len(block), _LATENT_DIM) + 0.3 * shifts[cameras[block]]
        rows = ((people[ids[block]] + noise) * spread) @ axes
        features[block] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return Sample(features, ids, cameras)


def stored(file: Path, count: int) -> Sample | None:
    """The last ``count`` rows of a file that this script wrote, if it has that many."""
    with np.load(file) as arrays:
        if len(arrays['ids']) < count:
            return None
        return Sample(*(arrays[name][-count:] for name in Sample._fields))


def main() -> None:
    import reidkit
    from reidkit.datasets.benchmarks import Market1501

    parser = argparse.ArgumentParser(description="Embed Market-1501's training and test images.")
    parser.add_argument('model', help='a model.safetensors')
    parser.add_argument('output', help='an .npz file, for --features')
    parser.add_argument('--data-root', default='data')
    args = parser.parse_args()
    market = Market1501(args.data_root)
    images = market.train_set() + market.test_set().images
    features = reidkit.Embedder.load(args.model)(images.paths)
    np.savez(args.output, **Sample(features, images.ids, images.cameras)._asdict())


if __name__ == '__main__':
    main()
