import json
import shutil
import sys

import pytest
from runs import (
    ROOT,
    TINY_BACKBONE,
    as_flags,
    assert_same_model,
    each_demo,
    finish,
    free_port,
    short_options,
    short_runner,
    start,
    start_reidkit,
)

from reidkit.models import Encoder
from reidkit.models.saving import save_encoder


def test_the_example_plugin_works_once_installed_outside_the_checkout(tmp_path):
    source = shutil.copytree(ROOT / 'examples/plugin', tmp_path / 'source')
    pip = [sys.executable, '-m', 'pip', 'install', '--no-build-isolation', '--no-index']
    finish(start(*pip, '--target', tmp_path / 'site', source))
    config = shutil.move(source / 'example_demo.py', tmp_path)
    shutil.rmtree(source)
    outside = dict(cwd=tmp_path, PYTHONPATH=tmp_path / 'site')
    flags = as_flags(short_options('hct_demo'))  # these leave the clusterer alone

    def metrics(work_dir):
        return json.loads((tmp_path / work_dir / 'metrics.json').read_text())

    listing = finish(start_reidkit('list', **outside))
    assert listing.count('[reidkit_example]') == 3

    finish(start_reidkit('train', config, '--work-dir', 'one', *flags, **outside))
    command = [ROOT / 'tools/dist_train.sh', config, 2, '--work-dir', 'two', *flags]
    finish(start(*command, PORT=free_port(), **outside))
    for work_dir in ('one', 'two'):
        epoch = metrics(work_dir)['epochs'][0]
        assert epoch['target/outlier_share'] == pytest.approx(0.1, abs=0.01)  # k-means has none
        assert epoch['loss'] == pytest.approx(
            epoch['target/contrast'] + epoch['target/compact'] / 2
        )

    (tmp_path / 'resumed').mkdir()
    shutil.copy(tmp_path / 'one/epoch_1.pth', tmp_path / 'resumed')
    finish(start_reidkit('train', config, '--work-dir', 'resumed', '--resume', *flags, **outside))
    assert_same_model(tmp_path / 'resumed', tmp_path / 'one')

    command = [ROOT / 'tools/dist_test.sh', config, 'one/model.safetensors', 2, *flags]
    finish(start(*command, PORT=free_port(), **outside))
    assert metrics('work_dirs/example_demo/test')['mAP'] == metrics('one')['mAP']


@each_demo
def test_a_module_beside_the_config_plugs_into_any_method(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, 'path', list(sys.path))
    (tmp_path / f'beside_{demo}.py').write_text("""
from mmengine.hooks import Hook
from reidkit.registry import HOOKS

@HOOKS.register_module(force=True)
class CountStreamsHook(Hook):
    def after_rebuild(self, runner):
        runner.epoch_log.scalars['streams'] = len(runner.streams)
""")
    (tmp_path / 'mine.py').write_text(f"""
_base_ = '{{{{$REIDKIT_CONFIGS:}}}}/{demo.removesuffix('_demo')}/{demo}.py'
custom_imports = dict(imports=['beside_{demo}'])
custom_hooks = [dict(type='CountStreamsHook')]
""")
    runner = short_runner(tmp_path / 'mine.py', tmp_path / 'run', epochs=1)
    assert runner.train()['epochs'][0]['streams'] == len(runner.streams)


def test_a_plugins_encoder_exports(tmp_path):
    (tmp_path / 'inverted.py').write_text("""
from reidkit.models import Encoder
from reidkit.registry import MODELS

@MODELS.register_module()
class InvertedEncoder(Encoder):
    def feature_maps(self, images):
        return super().feature_maps(-images)
""")
    package = tmp_path / 'inverted-1.dist-info'
    package.mkdir()
    (package / 'METADATA').write_text('Name: inverted\nVersion: 1\n')
    (package / 'entry_points.txt').write_text('[reidkit.plugins]\ninverted = inverted\n')
    save_encoder(type('InvertedEncoder', (Encoder,), {})(**TINY_BACKBONE), tmp_path / 'model')
    export = 'export', tmp_path / 'model', '-o', tmp_path / 'model.onnx'
    assert 'agrees with torch' in finish(start_reidkit(*export, PYTHONPATH=tmp_path))


def test_a_broken_plugin_is_named(tmp_path):
    package = tmp_path / 'broken-1.dist-info'
    package.mkdir()
    (package / 'METADATA').write_text('Name: broken\nVersion: 1\n')
    (package / 'entry_points.txt').write_text('[reidkit.plugins]\nbroken = no_such_module\n')
    output = finish(start_reidkit('list', PYTHONPATH=tmp_path), succeeds=False)
    assert "plugin 'broken'" in output and 'Traceback' not in output
