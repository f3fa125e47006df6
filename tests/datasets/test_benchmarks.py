import json
import logging
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from miniatures import TEST_IDS, TRAIN_IDS, write_image, write_miniature
from PIL import Image

from reidkit.datasets import benchmarks
from reidkit.datasets.benchmarks import CUHK03NP, MSMT17, Market1501, VehicleID, VehicleX
from reidkit.errors import ReidkitError
from reidkit.registry import DATASETS

CAMERAS = {
    ('Market1501', None): {1, 2, 6},
    ('DukeMTMCreID', None): {1, 2, 8},
    ('MSMT17', 'V1'): {1, 5, 15},
    ('MSMT17', 'V2'): {1, 5, 15},
    ('MSMT17', 'repack'): {1, 5, 15},
    ('CUHK03NP', 'detected'): {1, 2},
    ('CUHK01', None): {1, 2},
    ('PersonX', None): {3, 10, 11},
    ('VeRi776', None): {1, 2, 20},
    ('VehicleID', None): None,
    ('VehicleX', None): {6, 7, 36},
}
TYPES = sorted({name for name, _ in CAMERAS})
every_layout = pytest.mark.parametrize(('name', 'variant'), CAMERAS)


def build(name, data_root):
    return DATASETS.build(dict(type=name, data_root=data_root))


@pytest.fixture(autouse=True)
def warnings(monkeypatch):
    logged = []

    def record(message, logger, level):
        assert (logger, level) == ('current', logging.WARNING)
        logged.append(message)

    monkeypatch.setattr(benchmarks.benchmark, 'print_log', record)
    return logged


@pytest.fixture
def market(tmp_path):
    return write_miniature('Market1501', tmp_path)


@every_layout
def test_layout_is_read_and_left_untouched(tmp_path, name, variant):
    root = write_miniature(name, tmp_path, variant)
    before = sorted(tmp_path.rglob('*'))
    dataset = build(name, tmp_path)
    train = dataset.train_set()
    assert (len(train), len(set(train.ids))) == (48, 8)
    assert train.paths == sorted(train.paths)
    assert Image.open(train.paths[0]).size == (16, 32)
    assert (train.cameras is not None and set(train.cameras)) == (CAMERAS[name, variant] or False)
    if name not in ('VehicleX', 'CUHK01'):
        test = dataset.test_set()
        query, gallery = map(test.images.select, next(iter(test.protocols.values()))[0])
        for index, identity in enumerate(query.ids):
            elsewhere = query.cameras is None or gallery.cameras != query.cameras[index]
            assert np.any((gallery.ids == identity) & elsewhere)
    described = json.loads(json.dumps(dataset.describe()))
    assert [described[key] for key in ('name', 'variant', 'root')] == [name, variant, str(root)]
    assert sorted(tmp_path.rglob('*')) == before


@every_layout
@pytest.mark.parametrize('renamed', [False, True])
def test_own_folder_is_read_as_its_dataset_and_no_other(tmp_path, name, variant, renamed):
    root = write_miniature(name, tmp_path, variant)
    if renamed:
        root = root.rename(tmp_path / 'my copy')
    assert len(build(name, root).train_set()) == 48
    for other in set(TYPES) - {name}:
        with pytest.raises(ReidkitError, match='was not found'):
            build(other, root)


def test_file_names_outweigh_a_wrong_folder_name(tmp_path, market):
    market.rename(tmp_path / 'DukeMTMC-reID')
    with pytest.raises(ReidkitError, match='holds Market-1501'):
        build('DukeMTMCreID', tmp_path)


def test_unusual_file_names_need_the_usual_folder_name(tmp_path):
    write_image(tmp_path / 'mine/bounding_box_train/7_c1_a.jpg')
    with pytest.raises(ReidkitError, match='name it Market-1501'):
        Market1501(tmp_path / 'mine')
    assert len(Market1501((tmp_path / 'mine').rename(tmp_path / 'market1501')).train_set()) == 1


def test_nesting_letter_case_home_and_relative_roots(tmp_path, monkeypatch):
    root = write_miniature('Market1501', tmp_path / 'data/MARKET1501')
    root = root.rename(root.with_name(root.name.lower()))
    (root / 'query').rename(root / 'Query')
    (tmp_path / 'data/market').symlink_to(root)  # a link is not a second copy
    monkeypatch.setenv('HOME', str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for dataset in (Market1501(), Market1501('~/data'), Market1501('data/MARKET1501')):
        assert dataset.root.resolve() == root.resolve()
        assert all(Path(path).is_absolute() for path in dataset.test_set().images.paths)


def test_two_copies_name_the_setting_that_chooses(tmp_path, market):
    shutil.copytree(market, tmp_path / 'market1501')
    with pytest.raises(ReidkitError, match=r'2 copies.*--data-root'):
        Market1501(tmp_path)
    for variant in ('V1', 'V2'):
        write_miniature('MSMT17', tmp_path, variant)
    with pytest.raises(ReidkitError, match=r'MSMT17_V1.*MSMT17_V2.*`variant`'):
        MSMT17(tmp_path)
    assert 'mask_train_v2' in MSMT17(tmp_path, variant='V2').train_set().paths[0]


def test_junk_and_strays_are_dropped_and_distractors_kept(market):
    kept = ['0000_c1s1_000151_01.jpg', '0011_c1s6_023021_00.jpg.jpg']
    for name in [*kept, '-1_c1s1_000401_03.jpg', 'Thumbs.db', '._0011_c1s1_000001_01.jpg']:
        (market / 'bounding_box_test' / name).touch()
    test = Market1501(market).test_set()
    gallery = test.images.select(test.protocols['standard'][0].gallery)
    assert len(gallery) == 12 + len(kept)
    assert set(kept) < {Path(path).name for path in gallery.paths}
    assert set(gallery.ids) == {0, *TEST_IDS}


def test_500k_distractors_join_the_gallery_on_request(market):
    with pytest.raises(ReidkitError, match='images is missing'):
        Market1501(market, distractors=True).test_set()
    write_image(market / 'images/0000_c3s1_000001_01.jpg')
    assert len(Market1501(market).test_set().images) == 20
    dataset = Market1501(market, distractors=True)
    assert dataset.test_set().images.ids.tolist()[20:] == [0]
    assert dataset.describe()['variant'] == '500k'


def test_cuhk03_variants_and_raw_release(tmp_path):
    (tmp_path / 'cuhk03/cuhk03_release').mkdir(parents=True)
    with pytest.raises(ReidkitError, match=r'raw release \(cuhk-03.mat\)'):
        CUHK03NP(tmp_path)
    labeled = write_miniature('CUHK03NP', tmp_path, 'labeled')
    with pytest.raises(ReidkitError, match=r"variant='detected', only as .*labeled"):
        CUHK03NP(labeled)
    detected = write_miniature('CUHK03NP', tmp_path)
    assert (CUHK03NP(tmp_path).root, CUHK03NP(tmp_path, 'labeled').root) == (detected, labeled)
    with pytest.raises(ReidkitError, match="Did you mean 'labeled'"):
        CUHK03NP(tmp_path, variant='labelled')


def test_vehicle_id_lists_are_protocols(tmp_path):
    write_miniature('VehicleID', tmp_path)
    test = VehicleID(tmp_path).test_set()
    assert len(test.images) == 20 and test.images.cameras is None
    sizes = {name: [tuple(map(len, t)) for t in trials] for name, trials in test.protocols.items()}
    assert sizes == {'small': [(8, 2)] * 10, 'medium': [(12, 3)] * 10, 'large': [(16, 4)] * 10}
    for protocols in (['tiny'], []):
        with pytest.raises(ReidkitError, match='protocol'):
            VehicleID(tmp_path, protocols)


def test_vehicle_id_draws(tmp_path):
    root = write_miniature('VehicleID', tmp_path)
    lines = []
    # Names run against the identities, which sort differently as text.
    for identity, size in enumerate([20, 20, 20, 20, 7, 30], start=8):
        for index in range(size):
            name = f'0{99 - identity}{index:04}'
            (root / 'image' / f'{name}.jpg').touch()
            lines.append(f'{name} {identity}')
    (root / 'train_test_split/test_list_800.txt').write_text('\n'.join(reversed(lines)))
    state = random.getstate()
    test = VehicleID(root, protocols='small').test_set()
    assert random.getstate() == state
    expected = [[12, 13, 1, 8, 4, 15], [4, 18, 2, 8, 0, 15]]
    for trial, drawn in zip(test.protocols['small'][:2], expected, strict=True):
        assert [int(path[-8:-4]) for path in test.images.select(trial.gallery).paths] == drawn
        assert sorted([*trial.query, *trial.gallery]) == list(range(len(lines)))


def test_vehicle_x_has_no_test_set(tmp_path):
    with pytest.raises(ReidkitError, match='no query and gallery'):
        VehicleX(write_miniature('VehicleX', tmp_path)).test_set()


@pytest.mark.parametrize('name', TYPES)
def test_missing_dataset_says_what_to_do(tmp_path, name):
    with pytest.raises(ReidkitError) as error:
        build(name, tmp_path)
    message = str(error.value)
    assert all(part in message for part in (str(tmp_path), 'Expected layout', '--data-root'))
    assert message.endswith(DATASETS.get(name).source)
    assert ('https://' in message) == (name != 'DukeMTMCreID')


def test_bad_splits_fail_only_when_read(market):
    dataset = Market1501(market)
    shutil.rmtree(market / 'query')
    with pytest.raises(ReidkitError, match=r'query is missing.\nExpected layout'):
        dataset.test_set()
    (market / 'query').mkdir()
    with pytest.raises(ReidkitError, match="no images in its 'query' split"):
        dataset.test_set()
    (market / 'query/holiday.jpg').touch()
    with pytest.raises(ReidkitError, match=r'identity and a camera.*holiday\.jpg'):
        dataset.test_set()
    assert set(dataset.train_set().ids) == set(TRAIN_IDS)


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (b'\n0000/a.jpg', r'list_val.txt, line 2: expected'),
        (b'0000/a.jpg zero', r'list_val.txt, line 1: expected'),
        (b'0000/gone.jpg 0', r'line 1: the image .*gone.jpg is missing'),
        (b'0000/a.jpg 0', r'line 1: cannot read a camera'),
        ('0000/a.jpg 0'.encode('utf-16'), r'list_val.txt is not UTF-8'),
    ],
)
def test_bad_list(tmp_path, content, message):
    root = write_miniature('MSMT17', tmp_path)
    (root / 'train/0000/a.jpg').touch()
    (root / 'list_val.txt').write_bytes(content)
    with pytest.raises(ReidkitError, match=message):
        MSMT17(root).train_set()


def test_list_saved_on_windows_reads_like_a_clean_one(tmp_path):
    root = write_miniature('MSMT17', tmp_path)
    clean = MSMT17(root).train_set()
    text = (root / 'list_train.txt').read_text()
    text = text.replace(' ', '\t').replace('/', '\\').replace('\n', ' \r\n\r\n')
    (root / 'list_train.txt').write_bytes(text.encode('utf-8-sig'))
    saved = MSMT17(root).train_set()
    assert saved.paths == clean.paths
    assert np.array_equal([saved.ids, saved.cameras], [clean.ids, clean.cameras])


def test_count_differences_are_reported_once_and_recorded(tmp_path, warnings):
    dataset = build('PersonX', write_miniature('PersonX', tmp_path))
    assert dataset.describe()['count_differences'] == {}
    dataset.train_set()
    dataset.train_set()
    assert len(warnings) == 1 and '48 images (official: 9,840)' in warnings[0]
    # PersonX's number of identities is not confirmed, so it is not compared.
    expected = {'train': {'images': {'found': 48, 'official': 9840}}}
    assert dataset.describe()['count_differences'] == expected


def test_new_benchmark_with_official_counts_is_quiet(tmp_path, market, warnings):
    class Campus(benchmarks.Benchmark):
        title = 'Campus'
        source = 'Ask the lab.'
        folder_names = ('campus',)
        name_form = r'\d+_c\ds1_\d{6}_01\.'
        official_counts = {'train': benchmarks.Counts(8, 48)}  # noqa: RUF012

    market.rename(tmp_path / 'Campus')
    assert len(Campus(tmp_path).train_set()) == 48
    assert not warnings
