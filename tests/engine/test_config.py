import sys

import pytest
from mmengine.registry import HOOKS as MM_HOOKS
from mmengine.registry import DefaultScope
from runs import finish, short_runner, start

from reidkit.engine import load_config
from reidkit.errors import ReidkitError
from reidkit.registry import CLUSTERERS, HOOKS, LOSSES

BASE = "_base_ = '{{$REIDKIT_CONFIGS:}}/cluster_contrast/cluster_contrast_market.py'\n"
MISTAKES = [
    ('train_cgf.max_epochs', 1, "Did you mean 'train_cfg'"),
    ('train_cfg.max_epoch', 1, "Did you mean 'max_epochs'"),
    ('train_cfg.max_epochs', 'ten', 'must be int'),
    ('streams.target.clusterer.epsilon', 0.5, "streams.target.clusterer has no setting 'epsilon'"),
    ('streams.target.clusterer.type', 'JacardDBSCAN', "Did you mean 'JaccardDBSCAN'"),
    ('streams.target.samplr.instances', 4, "Did you mean 'sampler'"),
    ('streams.taget.sampler.instances', 4, "Did you mean 'target'"),
    ('streams.target.augment.erasing.probability', 0.1, "Did you mean 'erase'"),
    ('streams.target.augment.erase.prob', 0.1, "Did you mean 'probability'"),
    ('model.encoder.backbon', 'resnet18', "Did you mean 'backbone'"),
    ('model.memory.momentun', 0.2, "Did you mean 'momentum'"),
    ('model.losses.contrast.wieght', 2, "Did you mean 'weight'"),
    ('model.losses.contrast.weight', 'heavy', 'must be float'),
    ('hooks.refresh.priority', 'HIHG', "Did you mean 'HIGH'"),
    ('optim_wrapper.optimizer.weight_decy', 0.1, "Did you mean 'weight_decay'"),
    ('optim_wrapper.optimizer.type', 'Adan', "Did you mean 'Adam'"),
    ('param_scheduler.decay.stepsize', 5, "Did you mean 'step_size'"),
    ('test.metric.re_rank', True, "Did you mean 'rerank'"),
    ('randomness.sead', 1, "Did you mean 'seed'"),
    ('randomness.seed', -1, 'from 0'),
    ('randomness.seed', 1.5, 'must be an integer'),
    ('streams.target.augment.erasing', None, "Did you mean 'erase'"),
    ('model.losses.contrats', None, "Did you mean 'contrast'"),
    ('model.losses.train', dict(type='TripletLoss'), 'torch reserves'),
    ('hooks.save', dict(type='CheckpointHook'), 'keep_checkpoints'),
    ('optim_wrapper.clip_grad', dict(type='value', max_norm=1), "no setting 'max_norm'"),
    ('store.max_gb', [1, 5], 'store.max_gb must be at least 0'),
    ('train_cfg.val_interval', 1, 'keep_checkpoints, max_epochs.$'),
    ('model.encoder.stages', 3, r'must be list\[int\]'),
    ('custom_imports.imports', ['no_such_module'], "cannot import 'no_such_module'"),
]


def write_config(folder, text):
    (folder / 'mine.py').write_text(BASE + text)
    return folder / 'mine.py'


@pytest.mark.parametrize(('key', 'value', 'message'), MISTAKES)
def test_a_mistake_is_named_in_an_option_and_in_a_file(key, value, message, tmp_path):
    with pytest.raises(ReidkitError, match=message):
        load_config('cluster_contrast_market', {key: value})
    top, *inner = key.split('.')
    for name in reversed(inner):
        value = {name: value}
    with pytest.raises(ReidkitError, match=message):
        load_config(write_config(tmp_path, f'{top} = {value!r}'))


def test_helper_variables_start_with_an_underscore(tmp_path):
    with pytest.raises(ReidkitError, match="starts with an underscore: '_length'"):
        load_config(write_config(tmp_path, 'length = 3\ntrain_cfg = dict(max_epochs=length)'))
    path = write_config(tmp_path, '_length = 3\ntrain_cfg = dict(max_epochs=_length)')
    assert load_config(path).train_cfg == dict(max_epochs=3, iters_per_epoch=200)
    with pytest.raises(ReidkitError, match='Override the setting that it feeds'):
        load_config(path, {'_length': 5})


def test_parts_are_switched_off_or_replaced_whole(tmp_path):
    text = 'streams = dict(target=dict(augment=dict(erase=None)))\n'
    text += "hooks = dict(more=dict(_delete_=True, type='EmptyCacheHook'))"
    cfg = load_config(write_config(tmp_path, text), {'streams.target.augment.flip': None})
    assert [name for name, step in cfg.streams.target.augment.items() if step] == ['crop']
    assert cfg.hooks.more == dict(type='EmptyCacheHook')


def test_a_runs_saved_config_is_the_same_recipe_in_the_same_order(tmp_path):
    runner = short_runner('hct_demo', tmp_path, {'work_dir': tmp_path})
    saved = load_config(next(tmp_path.rglob('config.py')))
    assert repr(saved.to_dict()) == repr(runner.cfg.to_dict())


def test_adding_a_hook_keeps_the_methods_own(tmp_path):
    text = "custom_hooks = [dict(type='EmptyCacheHook')]\n"
    text += "hooks = dict(more=dict(type='SyncBuffersHook'))"
    cfg = load_config(write_config(tmp_path, text))
    assert list(cfg.hooks) == ['refresh', 'more']


def test_an_unknown_config_or_a_broken_file_is_explained(tmp_path):
    with pytest.raises(ReidkitError, match="Did you mean 'hct_demo'"):
        load_config('hct_dmeo')
    with pytest.raises(ReidkitError, match=r'mine\.py.*SyntaxError'):
        load_config(write_config(tmp_path, 'model = dict('))
    with pytest.raises(ReidkitError, match='custom_imports'):
        load_config(write_config(tmp_path, 'import no_such_module'))
    with pytest.raises(ReidkitError, match='A shipped base'):
        (tmp_path / 'other.py').write_text("_base_ = 'hct_demo.py'")
        load_config(tmp_path / 'other.py')


def test_registries_check_settings_on_their_own():
    with pytest.raises(ReidkitError, match="Did you mean 'min_samples'"):
        CLUSTERERS.build(dict(type='JaccardDBSCAN', minsamples=3))


def test_components_build_under_another_packages_scope():
    with DefaultScope.overwrite_default_scope('mmengine'):
        assert LOSSES.build(dict(type='TripletLoss', margin=0.2)).margin == 0.2
        ours = HOOKS.build(dict(type='PseudoLabelRefreshHook'))
        assert type(MM_HOOKS.build(dict(type='reidkit.PseudoLabelRefreshHook'))) is type(ours)


def test_runners_made_in_one_second_share_nothing(tmp_path):
    first, second = (short_runner('hct_demo', tmp_path / name) for name in 'ab')
    assert first.message_hub is not second.message_hub
    assert first.logger is not second.logger


def test_reidkit_leaves_mmengine_as_it_found_it():
    program = """
import mmcv.cnn, mmcv.transforms, mmengine.runner, torch
from mmengine import registry
def state():
    tables = [it for it in vars(registry).values() if isinstance(it, registry.Registry)]
    scope = registry.DefaultScope.get_current_instance()
    return [dict(it.module_dict) for it in tables], scope, torch.load
before = state()
import reidkit.engine
reidkit.engine.load_config('hct_demo')
print(state() == before)
"""
    assert finish(start(sys.executable, '-c', program)).strip() == 'True'
