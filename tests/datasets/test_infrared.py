import random
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from miniatures import TEST_IDS, TRAIN_IDS, write_miniature
from PIL import Image

from reidkit import evaluate
from reidkit.datasets import ImageLoader
from reidkit.datasets.benchmarks import LLCM, SYSUMM01, RegDB
from reidkit.errors import ReidkitError
from reidkit.evaluation import RetrievalMetric

GOLDEN = np.load(Path(__file__).parents[1] / 'golden/sysu.npz')


def touch_sysu(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    (root / 'exp').mkdir()
    identities = {int(path.split('/')[1]) for path in paths}
    (root / 'exp/test_id.txt').write_text(','.join(map(str, sorted(identities, reverse=True))))


def test_sysu_scores_equal_the_golden_ones(tmp_path):
    touch_sysu(tmp_path, GOLDEN['paths'])
    for stray in ('Thumbs.db', '._0001.jpg'):  # in the reference, these would shift every draw
        (tmp_path / GOLDEN['paths'][0]).with_name(stray).touch()
    state = random.getstate()
    test_set = SYSUMM01(tmp_path).test_set()
    assert random.getstate() == state

    by_path = {
        str(tmp_path / path): it
        for path, it in zip(GOLDEN['paths'], GOLDEN['features'], strict=True)
    }
    scores = RetrievalMetric()(np.array([by_path[it] for it in test_set.images.paths]), test_set)
    assert list(scores) == ['all_search', 'indoor']
    for protocol, prefix in zip(scores, ('all', 'indoor'), strict=True):
        for name in ('mAP', 'mINP', 'rank1', 'rank5', 'rank10'):
            assert scores[protocol][name] == pytest.approx(GOLDEN[f'{prefix}_{name}'], abs=1e-4)


def test_sysu_draws_worked_example(tmp_path):
    folders = {'1/0001': 20, '2/0001': 20, '4/0001': 20, '5/0001': 20, '1/0002': 7, '5/0002': 30}
    folders |= {'3/0001': 1, '6/0002': 1}
    touch_sysu(
        tmp_path, [f'cam{it}/{n:04}.jpg' for it, size in folders.items() for n in range(size)]
    )
    test_set = SYSUMM01(tmp_path).test_set()
    drawn = [
        [int(Path(test_set.images.paths[index]).stem) for index in trial.gallery]
        for trial in test_set.protocols['all_search']
    ]
    assert len(drawn) == 10
    assert drawn[:2] == [[12, 13, 1, 8, 4, 15], [4, 18, 2, 8, 0, 15]]


@pytest.mark.parametrize(('camera', 'rank1', 'precision'), [(3, 0, 41.67), (6, 100, 66.67)])
def test_sysu_scoring_worked_example(camera, rank1, precision):
    angles = np.arange(6) / 10
    gallery = np.stack([np.cos(angles), np.sin(angles)], 1)
    names = [7], [7, 5, 5, 7, 9, 7], [camera], [2, 1, 4, 1, 2, 5]
    scores = evaluate([[1, 0]], gallery, *names, hidden_cameras={3: 2}, rank_identities=True)
    assert [scores[it] for it in ('rank1', 'mAP', 'mINP')] == pytest.approx(
        [rank1, precision, 50], abs=0.01
    )


def test_a_query_whose_matches_are_all_hidden_is_an_error():
    with pytest.raises(ReidkitError, match='hidden'):
        evaluate([[1, 0]], [[1, 0]], [7], [7], [3], [2], hidden_cameras={3: 2})


def test_sysu_trains_on_train_and_val_and_reports_what_is_missing(tmp_path):
    root = write_miniature('SYSUMM01', tmp_path)
    (root / 'exp/val_id.txt').write_bytes(b'\xef\xbb\xbf7; 8,\r\n\r\n')
    dataset = SYSUMM01(tmp_path)
    images = dataset.train_set()
    assert set(images.ids) == set(TRAIN_IDS)
    assert np.array_equal(images.modalities == 'infrared', np.isin(images.cameras, (3, 6)))
    difference = dataset.describe()['count_differences']['train infrared']['images']
    assert difference == {'found': 48, 'official': 11_909}

    shutil.rmtree(root / 'cam4')
    with pytest.raises(ReidkitError, match='cam4 is missing'):
        SYSUMM01(tmp_path).train_set()
    (root / 'exp/test_id.txt').write_text('11,twelve')
    with pytest.raises(ReidkitError, match="'twelve' is not an identity"):
        SYSUMM01(tmp_path).test_set()


def test_regdb_searches_both_ways_within_its_split(tmp_path):
    write_miniature('RegDB', tmp_path)
    first, third = RegDB(tmp_path), RegDB(tmp_path, split=3)
    assert set(first.test_set().images.ids) == set(TEST_IDS) != set(third.test_set().images.ids)
    test_set = third.test_set()
    assert not set(third.train_set().ids) & set(test_set.images.ids)
    for protocol, [trial] in test_set.protocols.items():
        sides = [test_set.images.modalities[side].tolist() for side in trial]
        assert sides == [[name] * 24 for name in protocol.split('_to_')]
    with pytest.raises(ReidkitError, match='1 to 10'):
        RegDB(tmp_path, split=0)


def test_llcm_draws_its_gallery_from_the_other_modality(tmp_path):
    write_miniature('LLCM', tmp_path)
    assert set(LLCM(tmp_path).train_set().cameras) == {1, 2, 3, 4, 5, 6, 7}
    test_set = LLCM(tmp_path).test_set()
    assert test_set.rules == {'rank_identities': True}
    sizes = {'infrared_to_visible': [64, 36], 'visible_to_infrared': [72, 32]}
    for protocol, trials in test_set.protocols.items():
        assert len({tuple(trial.gallery) for trial in trials}) == 10
        assert [len(side) for side in trials[0]] == sizes[protocol]
        assert set(test_set.images.modalities[trials[0].query]) == {protocol.split('_')[0]}
    swapped = LLCM(tmp_path, swap_visible_to_infrared=True).test_set().protocols
    assert np.array_equal(swapped['visible_to_infrared_swapped'][9].query, trials[9].gallery)


@pytest.mark.parametrize('name', ['grey.png', 'grey.bmp', 'deep.png', 'deep.tif'])
def test_infrared_files_and_arrays_load_as_three_equal_channels(name, tmp_path):
    grey = np.arange(256, dtype=np.uint8).reshape(32, 8)
    stored = grey.astype(np.uint16) * 257 if name.startswith('deep') else grey
    cv2.imwrite(str(tmp_path / name), stored)
    for source in (tmp_path / name, Image.open(tmp_path / name), stored):
        np.testing.assert_array_equal(ImageLoader((32, 8))(source), np.dstack([grey] * 3))
