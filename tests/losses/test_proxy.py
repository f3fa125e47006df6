import numpy as np
import pytest
import torch
from runs import assert_same_model, short_runner

from reidkit.errors import ReidkitError
from reidkit.losses import InterCameraProxyLoss
from reidkit.structures import LabelRecord

PROXY = dict(type='InterCameraProxyLoss', on=('unit', 'cameras'), weight=0.5)


def rebuilt(cosines, labels, cameras, **settings):
    features = np.float32([[it, np.sqrt(1 - it**2)] for it in cosines])
    loss = InterCameraProxyLoss(**settings)
    loss.rebuild(LabelRecord(np.array(labels), features, np.array(cameras)))
    return loss


def test_worked_example():
    # Beside the example's three: the anchor's own camera, an easy negative and an outlier.
    loss = rebuilt(
        [0.8, 0.6, 0.5, 1, 0.4, 0.9], [0, 0, 1, 0, 2, -1], [1, 2, 0, 0, 1, 1], negatives=1
    )
    value = loss(torch.tensor([[1.0, 0]]), torch.tensor([0]), torch.tensor([0]))
    assert value.item() == pytest.approx(1.49735, abs=1e-4)


def test_an_anchor_without_a_positive_counts_as_zero():
    loss = rebuilt([0.8, 0.6, 0.5], [0, 0, 1], [1, 2, 0])
    anchors = torch.tensor([[1.0, 0], [1, 0]], requires_grad=True)
    value = loss(anchors, torch.tensor([0, 0]), torch.tensor([0, 1]))
    value.backward()
    assert value.item() == pytest.approx(1.49735 / 2, abs=1e-4)
    assert anchors.grad[0].any() and not anchors.grad[1].any()


@pytest.mark.parametrize('demo', ['hct_demo', 'supervised_demo', 'spcl_demo', 'mmt_demo'])
def test_it_joins_any_method_and_resumes(demo, tmp_path):
    options = {'model.losses.proxy': dict(PROXY, stream='target')}
    options['hooks.refresh'] = dict(type='PseudoLabelRefreshHook')
    results = short_runner(demo, tmp_path / 'straight', options, iters=1).train()
    assert results['epochs'][-1]['target/proxy'] > 0
    for epochs in (1, 2):
        runner = short_runner(demo, tmp_path, options, iters=1, resume=True)
        runner.train_loop.max_epochs = epochs
        runner.train()
    assert_same_model(tmp_path, tmp_path / 'straight')


def test_it_needs_two_cameras_and_one_stream(tmp_path):
    with pytest.raises(ReidkitError, match='two cameras'):
        rebuilt([0.8, 0.6], [0, 1], [0, 0])
    with pytest.raises(ReidkitError, match='set its `stream`'):
        short_runner('spcl_demo', tmp_path, {'model.losses.proxy': PROXY})
