from dataclasses import replace

import numpy as np
import torch
from runs import assert_same_model, short_runner

from reidkit.datasets import SyntheticPeople
from reidkit.ops import describe_backgrounds, group_backgrounds


def test_groups_follow_the_background_and_not_the_figure():
    rng = np.random.default_rng(0)
    places = np.arange(400) % 2
    pixels = np.array([[90, 140, 60], [150, 110, 100]])[places, None, None] + rng.integers(
        9, size=(400, 32, 16, 3)
    )
    pixels[:, 4:-4] = rng.integers(256, size=(400, 1, 1, 3))
    groups = group_backgrounds(describe_backgrounds(torch.from_numpy(pixels.astype(np.uint8))))
    assert (groups ^ groups[0] == places).all()


def test_blank_backgrounds_still_make_groups():
    groups = group_backgrounds(describe_backgrounds(torch.zeros(1000, 4, 2, 3, dtype=torch.uint8)))
    assert set(groups) == set(range(5))


def test_a_stream_that_estimates_cameras_never_reads_the_real_ones(tmp_path, monkeypatch):
    options = {'streams.target.estimate_cameras': True}
    short_runner('best_demo', tmp_path / 'with', options).train()
    train_set = SyntheticPeople.train_set
    monkeypatch.setattr(
        SyntheticPeople, 'train_set', lambda it: replace(train_set(it), cameras=None)
    )
    short_runner('best_demo', tmp_path / 'without', options).train()
    assert_same_model(tmp_path / 'with', tmp_path / 'without')
