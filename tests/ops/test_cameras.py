import numpy as np
import pytest
import torch

from reidkit import ops
from reidkit.clusterers import JaccardDBSCAN, SelfPacedDBSCAN
from reidkit.errors import ReidkitError


def dense_codes(features, cameras):
    """The paper's steps, an image at a time."""
    distances = 2 - 2 * features.astype(float) @ features.T
    ranked = np.argsort(distances - np.eye(len(features)), kind='stable')
    own = [[j for j in row if cameras[j] == cameras[i]][:6] for i, row in enumerate(ranked)]
    other = [[j for j in row if cameras[j] != cameras[i]][:21] for i, row in enumerate(ranked)]
    codes = np.zeros_like(distances)
    for i in range(len(features)):
        members = [j for lists in (own, other) for j in lists[i] if i in lists[j]]
        weights = np.exp(-distances[i, members])
        codes[i, members] = weights / weights.sum()
    return np.array([codes[a[:2] + b[:4]].mean(0) for a, b in zip(own, other, strict=True)])


@pytest.mark.parametrize('kind', [np.asarray, torch.tensor])
@pytest.mark.parametrize('sizes', [(40, 30, 20), (50, 1, 2), (2, 1)])
def test_camera_aware_codes_equal_the_plain_steps(sizes, kind, blobs, monkeypatch):
    monkeypatch.setattr('reidkit.ops.neighbours._TILE', 16)
    features = blobs(0, sum(sizes))
    cameras = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    codes = ops.CameraAware().codes(kind(features), cameras).toarray()
    np.testing.assert_allclose(codes, dense_codes(features, cameras), atol=1e-6)
    np.testing.assert_allclose(codes.sum(1), 1, atol=1e-5)
    renamed = np.array(['yard', 'gate', 'hall'])[cameras]
    np.testing.assert_array_equal(ops.CameraAware().codes(kind(features), renamed).toarray(), codes)


def biased_by_camera():
    rng = np.random.default_rng(0)
    people, cameras = np.divmod(np.arange(640), 16)
    cameras %= 4
    features = rng.normal(size=(40, 64))[people] + 1.5 * rng.normal(size=(4, 64))[cameras]
    return features + 0.3 * rng.normal(size=features.shape), people, cameras


@pytest.mark.parametrize('kind', [JaccardDBSCAN, SelfPacedDBSCAN])
@pytest.mark.parametrize('remedy', [dict(centre_cameras=True), dict(camera_aware=True)])
def test_either_remedy_joins_people_whom_the_cameras_split(kind, remedy):
    features, people, cameras = biased_by_camera()

    def whole_people(**settings):
        labels = kind(k1=16, k2=4, **settings)(features, cameras)
        return sum(np.array_equal(labels == labels[16 * it], people == it) for it in range(40))

    assert whole_people() == 0
    assert whole_people(**remedy) >= 30


@pytest.mark.parametrize('cameras', [None, np.ones(640)])
def test_without_two_cameras_the_ordinary_distance_is_used(cameras):
    features = biased_by_camera()[0]
    aware, plain = (JaccardDBSCAN(camera_aware=it)(features, cameras) for it in (True, False))
    np.testing.assert_array_equal(aware, plain)


def test_a_small_camera_keeps_its_identities(blobs):
    features, cameras = blobs(0, 101), np.arange(101) // 100
    expected = ops.unit_rows(features - [*[features[:100].mean(0)] * 100, features.mean(0)])
    np.testing.assert_allclose(ops.centred_by_camera(features, cameras), expected, atol=1e-6)


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        (dict(camera_aware=dict(k1_intre=3)), 'Did you mean'),
        (dict(camera_aware=dict(k2_intra=7)), 'must not exceed'),
        (dict(camera_aware=True, backend='faiss'), "backend='exact'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ReidkitError, match=message):
        JaccardDBSCAN(**settings)
