import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from reidkit.clusterers import JaccardDBSCAN, SelfPacedDBSCAN
from reidkit.errors import ReidkitError
from reidkit.ops import outliers_as_classes
from reidkit.ops.radius import agreement


def identities(count, size, noise=1.1):
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(count), size)
    return rng.normal(size=(count, 64))[ids] + noise * rng.normal(size=(len(ids), 64)), ids


def test_agreement_is_the_f_score_of_pairs():
    # The clusters make four pairs, of which two are among the three given.
    labels = np.array([0, 0, 0, 1, 1, -1, -1])
    assert agreement(labels, np.array([0, 3, 5]), np.array([1, 4, 6])) == pytest.approx(4 / 7)


@pytest.mark.parametrize('kind', [JaccardDBSCAN, SelfPacedDBSCAN])
@pytest.mark.parametrize(('count', 'size', 'k1'), [(8, 8, 8), (90, 8, 10), (40, 30, 20)])
def test_the_settings_follow_the_size_of_the_identities(kind, count, size, k1):
    features, ids = identities(count, size)
    clusterer = kind(k1='auto', eps='auto')
    assert adjusted_rand_score(ids, outliers_as_classes(clusterer(features))) > 0.85
    assert clusterer.chosen['k1'] == k1


def test_the_chosen_settings_give_the_same_labels():
    features, _ = identities(60, 14, noise=1.6)
    automatic = JaccardDBSCAN(k1='auto', eps='auto')
    labels = automatic(features)
    fixed = JaccardDBSCAN(**automatic.chosen, k2=min(6, -(-automatic.chosen['k1'] // 4)))
    np.testing.assert_array_equal(fixed(features), labels)


@pytest.mark.parametrize('count', [1, 2, 5])
def test_a_few_images_or_copies_work(count):
    clusterer = JaccardDBSCAN(k1='auto', eps='auto', camera_aware=True, centre_cameras=True)
    for cameras in (None, np.arange(count) % 2):
        assert clusterer(np.ones((count, 4)), cameras).shape == (count,)


def test_an_automatic_k1_needs_an_automatic_eps():
    with pytest.raises(ReidkitError, match="needs eps='auto'"):
        JaccardDBSCAN(k1='auto')
