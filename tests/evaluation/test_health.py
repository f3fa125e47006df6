import numpy as np
import pytest

from reidkit.evaluation import health
from reidkit.ops import unit_rows

RNG = np.random.default_rng(0)
IDS = np.repeat(np.arange(50), 8)
CAMERAS = np.tile(np.arange(4), 100)
FEATURES = unit_rows(RNG.normal(size=(50, 32))[IDS] + RNG.normal(size=(400, 32)))


def test_a_sound_model_has_no_problems():
    assert health.problems(FEATURES, IDS, CAMERAS) == []
    assert health.problems(FEATURES, IDS, CAMERAS * 0) == []


@pytest.mark.parametrize(
    ('features', 'labels', 'words'),
    [
        (unit_rows(FEATURES + 3), IDS, 'collapsed: two random images'),
        (unit_rows(FEATURES * (np.arange(32) < 2)), IDS, 'collapsed: its features vary'),
        (FEATURES, IDS * (IDS > 30), 'One cluster holds 62%'),
        (FEATURES, np.where(IDS < 10, IDS, -1), '80% of the images join no cluster'),
        (FEATURES, CAMERAS, 'merely follow the cameras: 100%'),
    ],
)
def test_each_failure_is_said_plainly(features, labels, words):
    (problem,) = health.problems(features, labels, CAMERAS)
    assert words in problem


def test_the_threshold_keeps_its_false_match_rate():
    everything = np.arange(400)
    same, different = health.labelled_similarities(FEATURES, IDS, CAMERAS, (everything, everything))
    assert (len(same), len(different)) == (400 * 6, 400 * 392)
    threshold = health.threshold_at(0.001, same, different)
    assert 0.00095 < (different > threshold.similarity).mean() <= 0.001
    assert threshold.true_match_rate == (same > threshold.similarity).mean()
    assert health.threshold_at(0.00001, same, different) is None
