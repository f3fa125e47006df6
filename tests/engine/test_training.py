import json
import multiprocessing
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook
from runs import (
    DEMOS,
    each_demo,
    miniature_config,
    needs_cuda,
    short_options,
    short_runner,
)
from spies import Recorder
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from reidkit import Embedder
from reidkit.engine import TestRunner, TrainRunner, load_config
from reidkit.engine.checkpoint import read_checkpoint
from reidkit.errors import ReidkitError
from reidkit.shipped import shipped_configs

SCORES = ['mAP', 'mINP', 'rank1', 'rank5', 'rank10']


@each_demo
def test_a_demo_ends_ten_points_above_its_untrained_network(demo, tmp_path):
    cfg = load_config(demo, {'work_dir': str(tmp_path)})
    untrained = TestRunner(cfg, None).test()
    assert untrained['mAP'] < 15
    assert TrainRunner(cfg).train()['mAP'] > untrained['mAP'] + 10


@pytest.mark.parametrize('name', [name for name in shipped_configs() if name not in DEMOS])
def test_every_shipped_config_takes_a_step(name, tmp_path):
    results = TrainRunner(miniature_config(name, tmp_path)).train()
    assert np.isfinite(results['epochs'][0]['loss'])
    assert 0 < results['mAP'] <= 100


@each_demo
def test_a_result_records_where_it_came_from(demo, tmp_path):
    runner = short_runner(demo, tmp_path, {'randomness.seed': 7, 'test.interval': 1})
    runner.train()
    metrics = json.loads((tmp_path / 'metrics.json').read_text())
    assert list(metrics)[:5] == SCORES
    assert metrics['seed'] == metrics['config']['randomness']['seed'] == 7
    assert metrics['versions']['torch'] == torch.__version__
    assert metrics['test_data']['identities'] == 6
    assert metrics['mAP'] == metrics['epochs'][-1]['test/mAP']  # the last model, not the best
    best = max(epoch['test/mAP'] for epoch in metrics['epochs'])
    assert metrics['best_selected_on_test']['mAP'] == best

    log = next(tmp_path.rglob('*.log')).read_text()
    assert 'rank10' in log
    for name, stream in runner.streams.items():
        assert metrics['train_data'][name]['images'] == len(stream.images)
        if stream.clusterer is not None:
            labels, last = stream.record.labels, metrics['epochs'][-1]
            if stream.keep_outliers:
                labels = np.where(np.bincount(labels)[labels] > 1, labels, -1)
            assert last[f'{name}/clusters'] == len(set(labels) - {-1})
            assert last[f'{name}/outlier_share'] == np.mean(labels == -1)
            assert last[f'{name}/largest_cluster'] == np.bincount(labels[labels >= 0]).max()
            assert all(word in log for word in ('clusters', 'outlier_share', 'extract', 'train'))


@each_demo
def test_a_model_or_checkpoint_works_renamed_and_moved(demo, tmp_path):
    runner = short_runner(demo, tmp_path / 'run')
    trained = runner.train()
    images = runner.tester.test_set.images
    expected = runner.extract(runner.tester.store, modalities=images.modalities)
    model = shutil.move(tmp_path / 'run/model.safetensors', tmp_path / 'renamed.pth')
    checkpoint = shutil.move(tmp_path / 'run/epoch_2.pth', tmp_path / 'renamed.safetensors')
    shutil.rmtree(tmp_path / 'run')

    for file in (model, checkpoint):
        embedder = Embedder.load(file, 'cpu', 'float32')
        np.testing.assert_array_equal(embedder(images.paths, images.modalities), expected)
        cfg = load_config(demo, short_options(demo) | {'work_dir': str(tmp_path / 'test')})
        assert TestRunner(cfg, file).test()['mAP'] == trained['mAP']


@each_demo
def test_a_nan_stops_the_run_and_leaves_memory_and_checkpoint_clean(demo, tmp_path):
    class Poison(Hook):
        def before_train_iter(self, runner, batch_idx, data_batch):
            if runner.iter == 4:
                next(iter(data_batch.values())).images[0] = torch.nan

    runner = short_runner(demo, tmp_path, hooks=[Poison()])
    with pytest.raises(ReidkitError, match=r'loss \w+/\w+.* NaN or infinite by step 2 of epoch 2'):
        runner.train()
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_1.pth']
    saved = read_checkpoint(tmp_path / 'epoch_1.pth')['state_dict']
    for tensor in [*saved.values(), *runner.model.memories.state_dict().values()]:
        assert tensor.isfinite().all()


def test_weights_spoilt_by_the_last_step_are_not_saved(tmp_path):
    class Spoil(Hook):
        def after_train_iter(self, runner, batch_idx, data_batch, outputs):
            next(runner.model.parameters()).data.fill_(torch.inf)

    with pytest.raises(ReidkitError, match='The weight'):
        short_runner(DEMOS[0], tmp_path, iters=1, hooks=[Spoil()]).train()
    assert not list(tmp_path.glob('*.pth'))


@each_demo
def test_nothing_starts_or_decodes_inside_an_epoch(demo, tmp_path, monkeypatch):
    seen = []

    class Watch(Hook):
        def after_rebuild(self, runner):
            monkeypatch.setattr('mmcv.imfrombytes', None)
            monkeypatch.setattr('reidkit.engine.loop.progress', lambda steps, title: steps)

        def after_train_iter(self, runner, batch_idx, data_batch, outputs):
            seen.append((threading.active_count(), len(multiprocessing.active_children())))

    # Far more steps than one pass over the classes takes.
    short_runner(demo, tmp_path, epochs=1, iters=12, hooks=[Watch()]).train()
    assert len(seen) == 12
    assert len(set(seen)) == 1


class Relabel(Hook):
    def __init__(self, relabel):
        self.relabel = relabel

    def before_train_epoch(self, runner):
        record = runner.streams['target'].record
        record.labels = self.relabel(np.arange(len(record.labels)))


def test_sampler_and_memory_follow_a_hooks_labels_even_with_three_clusters(tmp_path):
    recorder = Recorder()
    relabel = Relabel(lambda index: np.where(index < 30, 100 * (index // 10), -1))
    runner = short_runner('cluster_contrast_demo', tmp_path, hooks=[relabel, recorder])
    runner.train()
    for step in recorder.steps:
        assert len(step['indices']['target']) == runner.streams['target'].sampler.batch_size
        assert torch.equal(step['labels']['target'], step['indices']['target'] // 10)
        assert len(step['memories']['target.rows']) == 3
    assert not torch.equal(*(step['memories']['target.rows'] for step in recorder.steps[:2]))


@pytest.mark.parametrize(
    ('relabel', 'message'),
    [
        (lambda index: index * 0 - 1, '0 class.*eps'),
        (lambda index: index * 0, '1 class.*eps'),
        (lambda index: index[1:], 'must be 320 integers'),
    ],
)
def test_labels_that_cannot_be_trained_on_name_the_cause(relabel, message, tmp_path):
    with pytest.raises(ReidkitError, match=message):
        short_runner('cluster_contrast_demo', tmp_path, hooks=[Relabel(relabel)]).train()


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'streams.target.sampler.identities': 2}, 'at least 3 identities'),
        ({'streams.target.sampler.instances': 1}, 'instances to be at least 2'),
        ({'streams.target.clusterer.steps': 500}, 'steps'),
        ({'hooks.refresh': None}, 'add a PseudoLabelRefreshHook'),
        ({'model.losses.triplet.on': 'memory'}, 'need each other'),
        ({'model.losses.triplet.on': 'poled'}, "Did you mean 'pooled'"),
        ({'model.losses.triplet.weight': -1}, 'at least 0'),
        ({'model.losses.identity': dict(type='CrossEntropyLoss')}, 'takes logits'),
        ({'streams.target.augment.grey': dict(type='RandomGrayscale')}, 'one image'),
        ({'optim_wrapper.paramwise_cfg.custom_keys.bakbone.lr_mult': 2}, "has 'bakbone'"),
        ({'optim_wrapper.paramwise_cfg.custom_keys.neck.lr_mul': 2}, "Did you mean 'lr_mult'"),
        ({'optim_wrapper.optimizer.lr': -1.0}, 'learning rate'),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_before_the_first_step(options, message, tmp_path):
    recorder = Recorder()
    with pytest.raises(ReidkitError, match=message):
        short_runner('hct_demo', tmp_path, options, hooks=[recorder]).train()
    assert not recorder.steps


def test_an_unlabelled_stream_never_reads_its_identities(tmp_path):
    class Forget(Hook):
        def before_run(self, runner):
            runner.streams['target'].images.ids[:] = 0

    plain = short_runner('hct_demo', tmp_path / 'plain').train()
    blind = short_runner('hct_demo', tmp_path / 'blind', hooks=[Forget()]).train()
    assert blind['mAP'] == plain['mAP']


def test_two_streams_are_weighted_and_may_sit_an_epoch_out(tmp_path):
    class Fade(Hook):
        def after_train_epoch(self, runner):
            runner.streams['source'].weight = 0

    dataset = dict(type='SyntheticPeople', domain=1, train_identities=8, test_identities=1)
    source = dict(dataset=dataset, sampler=dict(type='PKSampler', identities=8), weight=0.25)
    runner = short_runner(
        'cluster_contrast_demo', tmp_path, {'streams.source': source}, hooks=[Fade()]
    )
    both, alone = runner.train()['epochs']
    assert both['loss'] == pytest.approx(both['target/contrast'] + both['source/contrast'] / 4)
    assert alone['loss'] == alone['target/contrast']
    assert 'source/contrast' not in alone


def test_a_labelled_stream_starts_every_epoch_with_its_own_labels(tmp_path):
    seen = []

    class DropSome(Hook):
        def before_train_epoch(self, runner):
            labels = runner.streams['target'].record.labels
            seen.append(labels.min())
            labels[:20] = -1

    short_runner('supervised_demo', tmp_path, hooks=[DropSome()]).train()
    assert seen == [0, 0]


def test_tensorboard_gets_every_epoch(tmp_path):
    backends = {'visualizer.vis_backends': [dict(type='TensorboardVisBackend')]}
    results = short_runner('hct_demo', tmp_path, backends).train()
    events = EventAccumulator(str(next(tmp_path.rglob('events.*')))).Reload()
    logged = [(event.step, event.value) for event in events.Scalars('target/clusters')]
    assert logged == [(epoch['epoch'], epoch['target/clusters']) for epoch in results['epochs']]


def test_a_missing_dataset_is_reported_before_any_download(tmp_path):
    options = {'data_root': str(tmp_path), 'work_dir': str(tmp_path / 'run')}
    with pytest.raises(ReidkitError, match='bounding_box_train'):
        TrainRunner(load_config('hct_market', options))
    assert not (tmp_path / 'run').exists()


def truncate(folder):
    file = sorted(folder.glob('*.jpg'))[-1]
    file.write_bytes(file.read_bytes()[:-40])
    return file


def test_training_skips_an_unreadable_file_and_scoring_refuses_one(tmp_path):
    cfg = miniature_config('supervised_market', tmp_path)
    broken = truncate(next(tmp_path.rglob('bounding_box_train')))
    assert TrainRunner(cfg).train()['train_data']['target']['skipped_files'] == [str(broken)]
    assert broken.name in next(tmp_path.rglob('*.log')).read_text()

    broken = truncate(next(tmp_path.rglob('query')))
    with pytest.raises(ReidkitError, match=f'change the score.*{broken.name}'):
        TrainRunner(cfg)


def test_a_run_whose_images_changed_is_not_resumed(tmp_path):
    cfg = miniature_config('supervised_market', tmp_path)
    TrainRunner(cfg).train()
    truncate(next(tmp_path.rglob('bounding_box_train')))
    with pytest.raises(ReidkitError, match='other files'):
        TrainRunner(cfg, resume=True).train()


def test_one_camera_is_found_before_training_with_the_setting_that_scores_it(tmp_path):
    cfg = miniature_config('supervised_market', tmp_path)
    for number, file in enumerate(list((tmp_path / 'data').rglob('*.jpg'))):
        file.rename(file.with_name(f'{file.name.partition("_")[0]}_c1s1_{number:06}_01.jpg'))
    with pytest.raises(ReidkitError, match=r'test\.metric\.use_cameras=False'):
        TrainRunner(cfg)
    cfg.test.metric.use_cameras = False
    assert TrainRunner(cfg).train()['mAP'] > 0


def test_load_from_starts_a_new_run_from_a_models_weights(tmp_path):
    first = short_runner('hct_demo', tmp_path / 'first')
    first.train()
    options = {'load_from': str(Path(first.work_dir, 'model.safetensors'))}
    second = short_runner('hct_demo', tmp_path / 'second', options)
    torch.testing.assert_close(second.encoder.state_dict(), first.encoder.state_dict())
    assert second.epoch == 0
    with pytest.raises(ReidkitError, match='another --work-dir'):
        short_runner('hct_demo', tmp_path / 'first', options)


@needs_cuda
@each_demo
def test_cuda_trains_in_its_fast_precision_and_resumes(demo, tmp_path):
    options = {'model.encoder.precision': 'auto'}
    short_runner(demo, tmp_path, options).train()
    runner = short_runner(demo, tmp_path, options, epochs=3, resume=True)
    assert all(stream.store[np.arange(2)].is_cuda for stream in runner.streams.values())
    assert [epoch['epoch'] for epoch in runner.train()['epochs']] == [1, 2, 3]
