import errno
import json
import random
import shutil
import signal
import time

import pytest
import torch
from mmengine.hooks import Hook
from runs import (
    as_flags,
    assert_same_model,
    each_demo,
    finish,
    short_options,
    short_runner,
    start_reidkit,
)
from spies import GENTLE_SGD, Interrupt, RandomWalk, Recorder

from reidkit.engine.checkpoint import read_checkpoint
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError

DEMO = 'ccl_demo'
SCHEDULES = {
    'param_scheduler': dict(
        _delete_=True,
        warm_up=dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=8),
        decay=dict(type='MultiStepLR', milestones=[2, 3], gamma=0.5),
    )
}


@each_demo
@pytest.mark.parametrize('how', ['interrupted', 'extended'])
def test_two_epochs_resume_and_two_more_equal_four(demo, how, tmp_path):
    def run(name, *more_hooks, **settings):
        hooks = Recorder(), RandomWalk(), *more_hooks
        short_runner(demo, tmp_path / name, SCHEDULES, hooks=hooks, **settings).train()
        return hooks

    recorder, walk = run('straight', epochs=4)
    if how == 'interrupted':
        with pytest.raises(KeyboardInterrupt):
            run('split', Interrupt(at_iter=7), epochs=4)
    else:
        run('split', epochs=2)
    resumed_recorder, resumed_walk = run('split', epochs=4, resume=True)

    # Batches, labels, losses, gradients, memories and learning rates of the last two epochs.
    torch.testing.assert_close(resumed_recorder.steps, recorder.steps[6:], rtol=0, atol=0)
    assert len({step['lr'][0] for step in recorder.steps[6:]}) > 1
    assert resumed_walk.position.tolist() == walk.position.tolist()
    assert_same_model(tmp_path / 'split', tmp_path / 'straight')
    epochs = json.loads((tmp_path / 'split/metrics.json').read_text())['epochs']
    assert [epoch['epoch'] for epoch in epochs] == [1, 2, 3, 4]


@pytest.mark.parametrize('optimiser', [{}, GENTLE_SGD])
def test_a_classifier_on_pseudo_labels_is_rebuilt_and_resumes(optimiser, tmp_path):
    options = {'model.losses.identity': dict(type='CrossEntropyLoss', on='classifier'), **optimiser}
    demo = 'cluster_contrast_demo'
    results = short_runner(demo, tmp_path / 'straight', options, epochs=3).train()
    assert len({epoch['target/clusters'] for epoch in results['epochs']}) > 1
    (tmp_path / 'split').mkdir()
    shutil.copy(tmp_path / 'straight/epoch_2.pth', tmp_path / 'split')
    short_runner(demo, tmp_path / 'split', options, epochs=3, resume=True).train()
    assert_same_model(tmp_path / 'split', tmp_path / 'straight')


@each_demo
def test_a_run_killed_at_any_moment_resumes_to_identical_weights(demo, tmp_path, pytestconfig):
    runner = short_runner(demo, tmp_path / 'straight', epochs=4)
    runner.train()
    duration = sum(
        it for epoch in runner.history for key, it in epoch.items() if key.startswith('seconds/')
    )
    moments = random.Random(demo)
    for kill in range(pytestconfig.getoption('kills')):
        work_dir = tmp_path / f'killed_{kill}'
        flags = as_flags(short_options(demo, epochs=4))
        with start_reidkit('train', demo, '--work-dir', work_dir, *flags) as process:
            assert any('Training on' in line for line in process.stdout)
            if kill % 2:
                time.sleep(moments.uniform(0, duration))
            else:
                being_written = work_dir / f'epoch_{moments.randint(1, 4)}.pth.partial'
                while process.poll() is None and not being_written.exists():
                    time.sleep(1e-4)
            process.kill()
        print('killed with', sorted(path.name for path in work_dir.glob('*.*')))
        short_runner(demo, work_dir, epochs=4, resume=True).train()
        assert_same_model(work_dir, tmp_path / 'straight')
        assert not list(work_dir.glob('*.partial'))


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_resumable_run(number, tmp_path):
    options = short_options(DEMO) | {
        'custom_imports.imports': 'spies',
        'hooks.stop': dict(type='FailingHook', at_iter=4, number=int(number)),
    }
    process = start_reidkit('train', DEMO, '--work-dir', tmp_path, *as_flags(options))
    output = finish(process, succeeds=False)
    assert process.returncode == 128 + number
    assert '--resume' in output and 'Traceback' not in output
    assert read_checkpoint(tmp_path / 'epoch_1.pth')['meta'] == {'epoch': 1, 'iter': 3}


def test_old_checkpoints_are_pruned_and_the_newest_is_pointed_at(tmp_path):
    (tmp_path / 'epoch_best.pth').write_text("the user's own")
    short_runner(DEMO, tmp_path, epochs=11, iters=1).train()
    names = sorted(path.name for path in tmp_path.glob('*.pth'))
    assert names == ['epoch_10.pth', 'epoch_11.pth', 'epoch_best.pth']
    assert (tmp_path / 'last_checkpoint').read_text() == str(tmp_path / 'epoch_11.pth')


def test_starting_afresh_keeps_the_earlier_run(tmp_path):
    short_runner(DEMO, tmp_path).train()
    names = ['epoch_1.pth', 'epoch_2.pth', 'model.safetensors', 'metrics.json']
    earlier = {name: (tmp_path / name).read_bytes() for name in names}
    short_runner(DEMO, tmp_path, {'randomness.seed': 1}, epochs=1).train()

    [kept] = tmp_path.glob('earlier_*')
    assert {name: (kept / name).read_bytes() for name in names} == earlier
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_1.pth']
    assert (kept / 'last_checkpoint').read_text() == str(kept / 'epoch_2.pth')
    resumed = short_runner(DEMO, kept, epochs=3, resume=True)
    assert resumed.resume_from == kept / 'epoch_2.pth'
    assert len(resumed.train()['epochs']) == 3


def test_a_work_folder_takes_one_run_at_a_time(tmp_path):
    other = WorkDir(tmp_path)
    other.claim()
    with pytest.raises(ReidkitError, match='Another run'):
        short_runner(DEMO, tmp_path).train()


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'randomness.seed': 5}, 'randomness.seed was 0 and is 5'),
        ({'optim_wrapper.optimizer.lr': 0.5}, 'optimizer.lr was'),
        (
            {
                'streams.target.augment': dict(
                    _delete_=True,
                    crop=dict(type='RandomCrop', padding=2),
                    flip=dict(type='RandomFlip'),
                )
            },
            'order of streams.target.augment',
        ),
        ({'train_cfg.max_epochs': 1}, 'past train_cfg.max_epochs'),
    ],
)
def test_a_changed_recipe_is_not_resumed(options, message, tmp_path):
    short_runner(DEMO, tmp_path, iters=1).train()
    with pytest.raises(ReidkitError, match=message):
        short_runner(DEMO, tmp_path, options, iters=1, resume=True).train()
    assert (tmp_path / 'model.safetensors').exists()


def test_a_full_disk_loses_no_earlier_checkpoint(tmp_path, monkeypatch):
    class FillDisk(Hook):
        def after_train_epoch(self, runner):
            if runner.epoch == 1:
                monkeypatch.setattr('os.fsync', self.refuse)

        def refuse(self, descriptor):
            raise OSError(errno.ENOSPC, 'No space left on device')

    options = {'train_cfg.keep_checkpoints': 1}
    with pytest.raises(ReidkitError, match=r'epoch_2\.pth: No space left'):
        short_runner(DEMO, tmp_path, options, hooks=[FillDisk()]).train()
    monkeypatch.undo()
    assert [path.name for path in tmp_path.glob('epoch_*')] == ['epoch_1.pth']
    assert read_checkpoint(tmp_path / 'epoch_1.pth')['meta']['epoch'] == 1


def test_hook_state_that_could_not_be_loaded_is_refused_when_saved(tmp_path):
    class Careless(Hook):
        def state_dict(self):
            return {'generator': random.Random()}

    with pytest.raises(ReidkitError, match=r'Careless\.generator holds a Random'):
        short_runner(DEMO, tmp_path, hooks=[Careless()]).train()
