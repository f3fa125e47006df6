import numpy as np
import pytest
from mmengine.hooks import Hook
from runs import assert_same_model, short_runner

from reidkit.errors import ReidkitError

FITTED = {'hooks.statistics': dict(type='NormStatisticsHook', batches=4)}


class FirstFeatures(Hook):
    def after_rebuild(self, runner):
        streams = runner.streams.values()
        self.offsets = [np.linalg.norm(it.record.features.mean(0)) for it in streams]
        self.momenta = {norm.momentum for norm in runner.encoder.norms}


@pytest.mark.parametrize('demo', ['cluster_contrast_demo', 'spcl_demo'])
def test_the_first_features_of_every_stream_are_centred(demo, tmp_path):
    plain, fitted = FirstFeatures(), FirstFeatures()
    short_runner(demo, tmp_path, epochs=1, iters=1, hooks=[plain]).train()
    short_runner(demo, tmp_path, FITTED, epochs=1, iters=1, hooks=[fitted]).train()
    assert min(plain.offsets) > 0.9 and max(fitted.offsets) < 0.5
    assert fitted.momenta == plain.momenta


def test_a_resumed_run_keeps_its_statistics(tmp_path):
    short_runner('spcl_demo', tmp_path / 'straight', FITTED, iters=1).train()
    for epochs in (1, 2):
        short_runner('spcl_demo', tmp_path, FITTED, epochs=epochs, iters=1, resume=True).train()
    assert_same_model(tmp_path, tmp_path / 'straight')


def test_a_model_with_a_teacher_is_refused(tmp_path):
    with pytest.raises(ReidkitError, match='teacher'):
        short_runner('ccl_demo', tmp_path, FITTED).train()
