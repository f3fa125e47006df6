import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from reidkit.datasets import ImageLoader, ImageStore

LOADER = ImageLoader((16, 8))
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 16, 8, 3), np.uint8)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('REIDKIT_CACHE', str(tmp_path / 'cache'))
    return tmp_path / 'cache/images'


@pytest.fixture
def paths(tmp_path, cache):
    (tmp_path / 'data').mkdir()
    paths = [str(tmp_path / f'data/{index}.png') for index in range(len(PIXELS))]
    for pixels, path in zip(PIXELS, paths, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


def everything(store):
    return store[np.arange(len(store))].numpy()


def test_images_are_decoded_once_and_outside_the_dataset(paths, tmp_path, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(lambda _: ImageStore(paths, LOADER), range(3)))
    monkeypatch.setattr('mmcv.imfrombytes', None)
    for store in [*stores, ImageStore(paths, LOADER)]:
        np.testing.assert_array_equal(store[np.array([4, 1, 4])], PIXELS[[4, 1, 4]])
    assert len(os.listdir(tmp_path / 'data')) == len(paths)


def test_a_changed_file_is_noticed_even_with_its_old_date(paths):
    ImageStore(paths, LOADER)
    before = os.stat(paths[2])
    Image.fromarray(PIXELS[0]).save(paths[2])
    os.utime(paths[2], ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_array_equal(everything(ImageStore(paths, LOADER))[2], PIXELS[0])


def test_an_interrupted_or_damaged_build_is_redone(paths, cache, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr('mmcv.imfrombytes', interrupt)
        ImageStore(paths, LOADER)
    np.testing.assert_array_equal(everything(ImageStore(paths, LOADER)), PIXELS)
    [file] = cache.glob('*.pixels')
    os.truncate(file, 100)
    np.testing.assert_array_equal(everything(ImageStore(paths, LOADER)), PIXELS)


@pytest.mark.parametrize('max_gb', [1, 0])
def test_unreadable_files_are_found_up_front(paths, cache, max_gb):
    Image.fromarray(PIXELS[0]).save(paths[0], 'JPEG')
    os.truncate(paths[0], os.path.getsize(paths[0]) - 20)
    os.truncate(paths[2], 0)
    os.remove(paths[5])
    for _ in range(2):
        store = ImageStore(paths, LOADER, max_gb)
        assert store.unreadable == [paths[0], paths[2], paths[5]]
        np.testing.assert_array_equal(everything(store), PIXELS[store.kept])
    assert len(list(cache.glob('*.pixels'))) == max_gb


def test_the_least_recently_used_store_makes_room(paths, cache):
    limit = 6.5 * PIXELS[0].nbytes / 1e9
    first = ImageStore(paths[:4], LOADER, limit)
    ImageStore(paths[3:], LOADER, limit)
    assert [file.stat().st_size for file in cache.glob('*.pixels')] == [PIXELS[3:].nbytes]
    np.testing.assert_array_equal(everything(first), PIXELS[:4])  # a run that uses it goes on


def test_resizing_is_the_papers_bicubic(paths):
    expected = Image.open(paths[0]).resize((5, 40), Image.Resampling.BICUBIC)
    np.testing.assert_array_equal(ImageLoader((40, 5))(paths[0]), expected)
