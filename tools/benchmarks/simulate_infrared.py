"""Write a simulated visible-infrared set in SYSU-MM01's layout, from Market-1501.

Cameras 3 and 6 become infrared-like. No infrared sensor is involved, so scores on this set say
nothing of SYSU-MM01 itself. The images stay under Market-1501's terms: do not pass them on.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from reidkit.datasets import ImageSet
from reidkit.datasets.benchmarks import SYSUMM01, Market1501
from reidkit.errors import ReidkitError

INFRARED_CAMERAS = SYSUMM01.CAMERAS['infrared']


def infrared_like(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One channel, blurred and noisy. Dyed cloth turns bright whatever its colour, as most does
    in the near infrared, and green, which makes up most of visible brightness, counts for nothing.
    """
    pixels = bgr.astype(np.float32) / 255
    response = pixels @ np.float32([0.3, 0, 0.7]) + 1.2 * np.ptp(pixels, axis=2)
    response = cv2.GaussianBlur(1 - np.exp(-2 * response), (0, 0), 1.0)
    response += rng.normal(0, 0.02, response.shape)
    return (255 * response.clip(0, 1)).round().astype(np.uint8)


def best_seen(images: ImageSet, count: int) -> list[int]:
    """The identities with the most images in their scarcer modality. SYSU-MM01's have many."""
    seen = Counter(zip(images.ids.tolist(), np.isin(images.cameras, INFRARED_CAMERAS), strict=True))
    people = sorted(set(images.ids.tolist()) - {Market1501.DISTRACTOR_IDENTITY})
    return sorted(sorted(people, key=lambda it: -min(seen[it, True], seen[it, False]))[:count])


def write(images: ImageSet, identities: list[int], root: Path) -> int:
    chosen = images.select(np.flatnonzero(np.isin(images.ids, identities)))
    for index, (path, identity, camera) in enumerate(
        zip(chosen.paths, chosen.ids, chosen.cameras, strict=True)
    ):
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        if camera in INFRARED_CAMERAS:
            pixels = infrared_like(pixels, np.random.default_rng([identity, index]))
        folder = root / f'cam{camera}' / f'{identity:04}'
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imencode('.jpg', pixels)[1].tofile(folder / f'{index:05}.jpg')
    return len(chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('output', type=Path, help='a new folder, to give as --data-root later')
    parser.add_argument('--data-root', default='data', help='where Market-1501 is')
    parser.add_argument('--train-identities', type=int, default=120)
    parser.add_argument('--test-identities', type=int, default=96)
    args = parser.parse_args()
    try:
        market = Market1501(args.data_root)
        parts = {
            'train': (market.train_set(), args.train_identities),
            'test': (market.test_set().images, args.test_identities),
        }
        args.output.mkdir(parents=True)  # never into an existing copy
        (args.output / 'exp').mkdir()
        (args.output / 'exp/val_id.txt').touch()
        for name, (images, count) in parts.items():
            identities = best_seen(images, count)
            (args.output / f'exp/{name}_id.txt').write_text(','.join(map(str, identities)))
            print(f'{name}: {write(images, identities, args.output)} images')
    except (OSError, ReidkitError) as error:
        parser.exit(1, f'{error}\n')


if __name__ == '__main__':
    main()
