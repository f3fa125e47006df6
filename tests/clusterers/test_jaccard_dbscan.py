from pathlib import Path

import numpy as np
import pytest

from reidkit.clusterers import JaccardDBSCAN
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS


@pytest.mark.parametrize('backend', ['exact', 'faiss'])
def test_golden_labels(backend):
    golden = np.load(Path(__file__).parents[1] / 'golden/clustering.npz')
    settings = {name: golden[name].item() for name in ('k1', 'k2', 'eps', 'min_samples')}
    clusterer = CLUSTERERS.build(dict(type='JaccardDBSCAN', backend=backend, **settings))
    labels = clusterer(golden['features'], golden['cameras'])
    np.testing.assert_array_equal(labels, golden['labels'])


def test_copies_of_an_image_share_a_cluster():
    labels = JaccardDBSCAN()(np.repeat(np.eye(3), 200, axis=0))
    np.testing.assert_array_equal(labels, np.repeat([0, 1, 2], 200))


@pytest.mark.parametrize(
    ('name', 'value'),
    [
        ('k1', 0),
        ('k1', 20.5),
        ('k2', 31),
        ('eps', 0),
        ('eps', 1),
        ('eps', float('nan')),
        ('eps', '0.6'),
        ('min_samples', True),
        ('backend', 'annoy'),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ReidkitError, match=f'JaccardDBSCAN: {name}'):
        JaccardDBSCAN(**{name: value})


def test_an_approximate_search_is_logged_whenever_it_is_used(monkeypatch):
    lines, features = [], np.random.default_rng(0).normal(size=(300, 8))
    monkeypatch.setattr(
        'reidkit.clusterers.jaccard_dbscan.print_log', lambda it, _: lines.append(it)
    )
    monkeypatch.setattr('reidkit.ops.neighbours.APPROXIMATE_FROM', 300)
    for backend, count in [('exact', 300), ('approximate', 299), ('approximate', 300)]:
        CLUSTERERS.build(dict(type='JaccardDBSCAN', backend=backend))(features[:count])
    assert lines == ['The neighbours of 300 images are approximate.']
