"""Miniature datasets in the real layouts, with tiny images whose colour is their identity."""

import colorsys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

TRAIN_IDS = range(1, 9)
TEST_IDS = range(11, 15)
IMAGES_PER_IDENTITY = {'train': 6, 'query': 2, 'gallery': 3}
VEHICLE_LISTS = {800: TEST_IDS[:2], 1600: TEST_IDS[:3], 2400: TEST_IDS}

_MARKET = {'train': 'bounding_box_train', 'query': 'query', 'gallery': 'bounding_box_test'}
_VERI = {'train': 'image_train', 'query': 'image_query', 'gallery': 'image_test'}
# Folder, split folders, cameras, and the file name from identity, camera, frame and a small count.
_FOLDER_LAYOUTS = {
    'Market1501': ('Market-1501-v15.09.15', _MARKET, (1, 2, 6), '{:04}_c{}s1_{:06}_01.jpg'),
    'DukeMTMCreID': ('DukeMTMC-reID', _MARKET, (1, 2, 8), '{:04}_c{}_f{:07}.jpg'),
    'MSMT17:repack': ('MSMT17_V1', _MARKET, (1, 5, 15), '{:04}_c{}_{:04}.jpg'),
    'CUHK03NP:detected': ('cuhk03-np/detected', _MARKET, (1, 2), '{:04}_c{}_{}.png'),
    'CUHK03NP:labeled': ('cuhk03-np/labeled', _MARKET, (1, 2), '{:04}_c{}_{}.png'),
    'CUHK01': ('cuhk01', {'train': 'bounding_box_train'}, (1, 2), '{0:04}_c{1}_{3:02}.png'),
    'PersonX': ('PersonX', _MARKET, (3, 10, 11), '{:04}_c{}s1_{:02}.jpg'),
    'VeRi776': ('VeRi', _VERI, (1, 2, 20), '{:04}_c{:03}_{:08}_0.jpg'),
    'VehicleX': (
        'AIC20_ReID_Simulation',
        {'train': 'image_train'},
        (6, 7, 36),
        '{:05}_c{:03}_{}.jpg',
    ),
}
_MSMT17_FOLDERS = {'V1': ('train', 'test'), 'V2': ('mask_train_v2', 'mask_test_v2')}
_DEFAULT_VARIANTS = {'MSMT17': 'V1', 'CUHK03NP': 'detected'}


def write_miniature(dataset_type: str, data_root: Path, variant: str | None = None) -> Path:
    """Writes the dataset registered as ``dataset_type`` under ``data_root``; returns its folder."""
    variant = variant or _DEFAULT_VARIANTS.get(dataset_type)
    if dataset_type == 'VehicleID':
        return _write_vehicle_id(data_root / 'VehicleID_V1.0')
    if dataset_type in _CROSS_MODAL:
        return _CROSS_MODAL[dataset_type](data_root)
    if dataset_type == 'MSMT17' and variant in _MSMT17_FOLDERS:
        return _write_msmt17(data_root / f'MSMT17_{variant}', *_MSMT17_FOLDERS[variant])
    key = f'{dataset_type}:{variant}' if variant else dataset_type
    folder, split_folders, cameras, name_format = _FOLDER_LAYOUTS[key]
    for split, split_folder in split_folders.items():
        for identity, camera, frame in _shots(split, cameras):
            name = name_format.format(identity, camera, frame, frame % 3 + 1)
            write_image(data_root / folder / split_folder / name, identity, frame)
    return data_root / folder


def write_image(path: Path, identity: int = 0, frame: int = 0) -> None:
    """A 32 x 16 image in the identity's colour, with noise so that no two frames are equal."""
    colour = 255 * np.array(colorsys.hsv_to_rgb(identity * 0.618 % 1, 0.8, 0.8))
    pixels = colour + np.random.default_rng(frame).normal(scale=8, size=(32, 16, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)


def _shots(split: str, cameras: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """Identity, camera and frame of each image. No two images of a dataset share a frame."""
    first_frame = 100 * list(IMAGES_PER_IDENTITY).index(split)
    count = IMAGES_PER_IDENTITY[split]
    for position, identity in enumerate(TRAIN_IDS if split == 'train' else TEST_IDS):
        for shot in range(count):
            yield identity, cameras[shot % len(cameras)], first_frame + position * count + shot


def _write_msmt17(root: Path, train_folder: str, test_folder: str) -> Path:
    for split in IMAGES_PER_IDENTITY:
        folder, ids = (train_folder, TRAIN_IDS) if split == 'train' else (test_folder, TEST_IDS)
        lines = []
        for identity, camera, frame in _shots(split, (1, 5, 15)):
            label = ids.index(identity)  # training and test identities both start at 0
            name = f'{label:04}/{label:04}_{frame:03}_{camera:02}_0303morning_0015_0.jpg'
            write_image(root / folder / name, identity, frame)
            lines.append(f'{name} {label}\n')
        if split == 'train':
            (root / 'list_val.txt').write_text(''.join(lines[::6]))
            del lines[::6]
        (root / f'list_{split}.txt').write_text(''.join(lines))
    return root


def _write_vehicle_id(root: Path) -> Path:
    shots = [shot for split in IMAGES_PER_IDENTITY for shot in _shots(split, (0,))]
    for identity, _, frame in shots:
        write_image(root / 'image' / f'{frame:07}.jpg', identity, frame)
    lists = {f'test_list_{size}': ids for size, ids in VEHICLE_LISTS.items()}
    (root / 'train_test_split').mkdir(exist_ok=True)
    for name, ids in {'train_list': TRAIN_IDS, **lists}.items():
        lines = [f'{frame:07} {identity}\n' for identity, _, frame in shots if identity in ids]
        (root / 'train_test_split' / f'{name}.txt').write_text(''.join(lines))
    return root


def _write_by_camera(prefix: Path, identities: range, cameras: tuple[int, ...], count: int) -> None:
    for identity, camera, shot in product(identities, cameras, range(count)):
        frame = 1000 * identity + 10 * camera + shot
        write_image(Path(f'{prefix}{camera}', f'{identity:04}', f'{shot:04}.jpg'), identity, frame)


def _write_lines(path: Path, lines: Iterable, separator: str = '\n') -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(separator.join(map(str, lines)) + '\n')


def _write_sysu(data_root: Path) -> Path:
    root = data_root / 'SYSU-MM01'
    for name, ids in dict(train=TRAIN_IDS[:-2], val=TRAIN_IDS[-2:], test=TEST_IDS).items():
        _write_by_camera(root / 'cam', ids, (1, 2, 4, 5), 2)
        _write_by_camera(root / 'cam', ids, (3, 6), 3)
        _write_lines(root / f'exp/{name}_id.txt', ids, ',')
    return root


def _write_regdb(data_root: Path) -> Path:
    root, people = data_root / 'RegDB', [*TRAIN_IDS, *TEST_IDS]
    for side, modality in enumerate(('Visible', 'Thermal')):
        for identity, shot in product(people, range(6)):
            frame = 100 * identity + 10 * side + shot
            write_image(root / modality / f'{identity}/{shot}.bmp', identity, frame)
        for split in range(1, 11):
            turned = people[split - 1 :] + people[: split - 1]
            for part, ids in dict(train=turned[:8], test=turned[8:]).items():
                lines = (f'{modality}/{it}/{shot}.bmp {it}' for it in ids for shot in range(6))
                _write_lines(root / f'idx/{part}_{modality.lower()}_{split}.txt', lines)
    return root


def _write_llcm(data_root: Path) -> Path:
    root = data_root / 'LLCM'
    for name, cameras in dict(vis=tuple(range(1, 10)), nir=(1, 2, 4, 5, 6, 7, 8, 9)).items():
        lines = []
        for identity, camera, frame in _shots('train', cameras):
            path = f'{name}/{identity:04}/{identity:04}_c{camera:02}_f{frame}_{name}.jpg'
            write_image(root / path, identity, frame + 500 * (name == 'nir'))
            lines.append(f'{path} {identity}')
        _write_lines(root / f'idx/train_{name}.txt', lines)
        _write_by_camera(root / f'test_{name}/cam', TEST_IDS, cameras, 2)
    _write_lines(root / 'idx/test_id.txt', TEST_IDS, ',')
    return root


_CROSS_MODAL = {'SYSUMM01': _write_sysu, 'RegDB': _write_regdb, 'LLCM': _write_llcm}
