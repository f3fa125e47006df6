"""What the manual promises to losses and hooks, and the slips that their authors make."""

import json
import re
import shutil

import pytest
import torch
import torch.nn.functional as F
from mmengine.hooks import Hook
from runs import assert_same_model, short_runner
from torch import nn

import reidkit
from reidkit.engine import TestRunner
from reidkit.errors import ReidkitError

DEMO = 'cluster_contrast_demo'


class GrowingClusters(Hook):
    def before_train_epoch(self, runner):
        record = runner.streams['target'].record
        record.labels = torch.arange(len(record.labels)).numpy() % (40, 20, 20, 80)[runner.epoch]


class LearnedCentres(nn.Module):
    reads_records = True

    def __init__(self, way, rows=0):
        super().__init__()
        self.way = way
        if way != 'late':
            self.centres = nn.Parameter(torch.zeros(rows))

    def rebuild(self, record):
        centres = torch.from_numpy(record.class_centres())
        self.register_buffer('start', centres.clone())
        if self.way == 'in place':
            self.centres.data = centres
        else:
            self.centres = nn.Parameter(centres)

    def forward(self, features, labels):
        loss = F.cross_entropy(features @ self.centres.T, labels)
        if self.way == 'replaced':
            self.last = loss  # keeps the old parameter's graph alive
        return loss


def resumed_from(checkpoint):
    folder = checkpoint.parents[1] / 'resumed'
    folder.mkdir()
    shutil.copy(checkpoint, folder)
    return folder


def with_loss(work_dir, loss, hooks=(), **settings):
    return short_runner(DEMO, work_dir, {'model.losses.mine': loss}, hooks=hooks, **settings)


@pytest.mark.parametrize(('way', 'rows'), [('in place', 0), ('replaced', 0), ('replaced', 5)])
def test_a_parameter_that_follows_the_clusters_is_trained_afresh_and_resumes(way, rows, tmp_path):
    def train(name, epochs):
        loss = dict(type=LearnedCentres, on='unit', way=way, rows=rows)
        runner = with_loss(tmp_path / name, loss, [GrowingClusters()], epochs=epochs, resume=True)
        runner.train()
        loss = runner.model.losses['mine'].loss
        assert not torch.equal(loss.centres, loss.start)
        assert runner.optim_wrapper.optimizer.state[loss.centres]['step'] == 3

    train('whole', 4)
    train(resumed_from(tmp_path / 'whole/epoch_3.pth'), 4)
    assert_same_model(tmp_path / 'whole', tmp_path / 'resumed')
    train('as many clusters as before', 3)


def test_a_parameter_that_the_optimiser_never_saw_is_refused(tmp_path):
    with pytest.raises(ReidkitError, match=r'losses\.mine\.loss\.centres .* in __init__'):
        with_loss(tmp_path, dict(type=LearnedCentres, way='late')).train()


class SetOnce(Hook):
    def before_train_epoch(self, runner):
        if not runner.epoch:
            runner.model.losses['triplet'].weight = 3.0


class Ramp(Hook):
    def before_train(self, runner):
        self.full = runner.model.losses['triplet'].weight

    def before_train_epoch(self, runner):
        runner.model.losses['triplet'].weight = self.full * (runner.epoch + 1) / 2


@pytest.mark.parametrize('hook', [SetOnce, Ramp])
def test_a_loss_weight_that_a_hook_sets_resumes_and_reaches_the_peer(hook, tmp_path):
    def train(name):
        runner = short_runner('mmt_demo', tmp_path / name, epochs=2, hooks=[hook()], resume=True)
        runner.train()
        return runner.model

    train('whole')
    model = train(resumed_from(tmp_path / 'whole/epoch_1.pth'))
    assert_same_model(tmp_path / 'whole', tmp_path / 'resumed')
    assert model.peer.losses['triplet'].weight == model.losses['triplet'].weight


def test_a_transposed_parameter_and_extra_state_resume(tmp_path):
    class Projected(nn.Module):
        def __init__(self):
            super().__init__()
            self.projection, self.last = nn.Parameter(torch.randn(4, 8).T), None

        def forward(self, features, labels):
            self.last = float(labels[0])
            return (features[:, :8] @ self.projection).square().mean()

        def get_extra_state(self):
            return self.last

        def set_extra_state(self, state):
            self.last = state

    with_loss(tmp_path / 'whole', dict(type=Projected)).train()
    with_loss(
        resumed_from(tmp_path / 'whole/epoch_1.pth'), dict(type=Projected), resume=True
    ).train()
    assert_same_model(tmp_path / 'whole', tmp_path / 'resumed')


@pytest.mark.parametrize(
    ('value', 'message'),
    [
        (lambda it: it[:, 0], r'Returning must return .* not shape \(\d+,\)'),
        (lambda it: 0.0, 'Returning must return a tensor of one number, not 0.0'),
        (lambda it: it[:0].mean(), 'target/mine became NaN .* the loss itself'),
    ],
)
def test_a_loss_that_returns_no_number_is_named(value, message, tmp_path):
    class Returning(nn.Module):
        def forward(self, features, labels):
            return value(features)

    with pytest.raises(ReidkitError, match=message):
        with_loss(tmp_path, dict(type=Returning)).train()


@pytest.mark.parametrize(
    ('hook', 'message'),
    [
        (type('Plain', (), {'__init__': lambda self: None}), 'subclass of'),
        (type('Half', (Hook,), {'state_dict': dict}), 'needs load_state_dict'),
    ],
)
def test_a_hook_that_cannot_work_is_refused_before_training(hook, message, tmp_path):
    with pytest.raises(ReidkitError, match=message):
        short_runner(DEMO, tmp_path, {'hooks.mine': dict(type=hook)})


def test_methods_that_are_never_called_are_named(tmp_path):
    hook = type('Mine', (Hook,), dict.fromkeys(['before_epoch', 'after_val_epoch'], print))
    short_runner(DEMO, tmp_path, {'hooks.mine': dict(type=hook)})
    log = next(tmp_path.rglob('*.log')).read_text()
    assert re.findall(r'(\S+) is never called', log) == [
        'Mine.after_val_epoch',
        'Mine.before_epoch',
    ]


def test_a_hooks_type_error_keeps_its_traceback(tmp_path):
    class Slip(Hook):
        def before_train(self, runner):
            return len(runner.epoch)

    with pytest.raises(TypeError) as error:
        short_runner(DEMO, tmp_path, hooks=[Slip()]).train()
    assert error.traceback[-1].name == 'before_train'


def test_a_hook_may_log_a_tensor(tmp_path):
    class Logging(Hook):
        def after_train_epoch(self, runner):
            runner.epoch_log.scalars['mine'] = torch.tensor(0.5)

    assert short_runner(DEMO, tmp_path, hooks=[Logging()]).train()['epochs'][0]['mine'] == 0.5


def test_testing_in_the_runs_own_folder_keeps_its_metrics_for_the_report(tmp_path):
    runner = short_runner(DEMO, tmp_path)
    trained = runner.train()
    for _ in range(2):
        TestRunner(runner.cfg, tmp_path / 'epoch_1.pth').test()
    assert json.loads((tmp_path / 'metrics.json').read_text())['model'].endswith('epoch_1.pth')
    assert json.loads((tmp_path / 'training_metrics.json').read_text())['mAP'] == trained['mAP']
    reidkit.report(tmp_path)
    assert '<h2>Training' in (tmp_path / 'report.html').read_text()
    with pytest.raises(ReidkitError, match=r'model\.safetensors or epoch_N'):
        TestRunner(runner.cfg, tmp_path / 'last_checkpoint')
