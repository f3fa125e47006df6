import json
import sys
import zipfile
from shutil import copytree, ignore_patterns

import pytest
from runs import ROOT, as_flags, finish, short_options, start

from reidkit.cli import main
from reidkit.datasets import ImageLoader, ImageStore, SyntheticPeople
from reidkit.shipped import shipped_configs

pytestmark = pytest.mark.usefixtures('command')


def metrics(folder):
    return json.loads((folder / 'metrics.json').read_text())


def test_train_then_test(tmp_path):
    flags = as_flags(short_options('hct_demo'))
    script = [sys.executable, ROOT / 'tools/train.py', ROOT / 'configs/hct/hct_demo.py']
    output = finish(start(*script, '--seed', 3, *flags))
    assert 'Epoch 2/2' in output and 'rank10' in output and 'WARNING' not in output
    run = tmp_path / 'work_dirs/hct_demo'
    trained = metrics(run)
    assert trained['seed'] == 3

    main(['test', 'hct_demo', str(run / 'model.safetensors'), *flags])
    assert metrics(run / 'test')['mAP'] == trained['mAP']
    main(['test', 'hct_demo', '--rerank', str(run / 'model.safetensors'), *flags])
    assert metrics(run / 'test')['mAP'] != trained['mAP']
    main(['test', 'hct_demo', '--untrained', *flags])
    assert metrics(run / 'test')['model'] == 'untrained'
    assert metrics(run) == trained


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('train hct_dmeo', "Did you mean 'hct_demo'"),
        ('train hct_market --data-root nowhere', 'bounding_box_train'),
        ('train hct_demo --cfg-options max_epochs', 'KEY=VALUE'),
        ('train hct_demo --cfg-options model.encoder.input_size=(1,2', 'Cannot read the value'),
        ('train hct_demo --cfg-options train_cfg.max_epochs.x=1', 'Cannot set'),
        ('train hct_demo --cfg-options model.encoder=resnet18', 'must be'),
        ('train hct_demo --work-dir /dev/null/run', 'Not a directory'),
        ('train hct_demo --cfg-options work_dir=5', 'must be a path'),
        ('train hct_demo --cfg-options streams.target.augment.crop.padding=-1', 'padding must lie'),
        ('train hct_demo --cfg-options model.encoder.std=1,0,1', 'three numbers'),
        ('test hct_demo m.pth --cfg-options model.encoder.neck=False', 'no effect'),
        ('test hct_demo', 'either a model file or --untrained'),
        ('test hct_demo missing.safetensors', 'No such file'),
    ],
)
def test_a_mistake_ends_in_a_message_and_a_failing_status(arguments, message, command):
    assert message in command(*arguments.split(), fails=True)


def test_a_missing_libgl_gets_its_remedy(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, 'cv2', None)
    with pytest.raises(SystemExit):
        main(['list'])
    assert 'opencv-python-headless' in capsys.readouterr().err


def test_list_shows_components_and_configs(capsys):
    main(['list'])
    listing = capsys.readouterr().out
    for name in ['PseudoLabelRefreshHook', 'JaccardDBSCAN', 'Market1501', *shipped_configs()]:
        assert name in listing


def test_help_imports_nothing_heavy():
    output = finish(start(sys.executable, '-X', 'importtime', '-m', 'reidkit', '--help'))
    assert 'usage: reidkit' in output
    assert 'torch' not in output and 'numpy' not in output


def test_the_wheel_needs_no_compiler_and_ships_every_config(tmp_path):
    leave_out = ignore_patterns('.*', 'data', 'work_dirs', 'build', '*.egg-info', '__pycache__')
    source = copytree(ROOT, tmp_path / 'source', ignore=leave_out)
    pip = [sys.executable, '-m', 'pip', 'wheel', '--no-build-isolation', '--no-index', '--no-deps']
    finish(start(*pip, source))
    names = zipfile.ZipFile(next(tmp_path.glob('*-py3-none-any.whl'))).namelist()
    assert 'reidkit/visualization/report.html' in names
    for line in (ROOT / 'requirements/runtime.txt').read_text().splitlines():
        assert '==' not in line  # a pin breaks with the next torch
    for config in (ROOT / 'configs').rglob('*.py'):
        assert f'reidkit/{config.relative_to(ROOT).as_posix()}' in names


def test_doctor_shows_the_setup_even_without_libgl(command, monkeypatch):
    shown = command('doctor')
    assert all(word in shown for word in ('mmengine', 'cpu', 'float', 'exact by NumPy'))
    monkeypatch.setitem(sys.modules, 'cv2', None)
    assert 'libgl1' in command('doctor', fails=True)


def test_clear_cache_deletes_the_images_and_nothing_else(command, tmp_path, monkeypatch):
    monkeypatch.setenv('REIDKIT_CACHE', str(tmp_path))
    ImageStore(
        SyntheticPeople(train_identities=1, test_identities=1).train_set().paths,
        ImageLoader((8, 8)),
    )
    (tmp_path / 'images/mine.json').write_text('{}')
    command('clear-cache')
    assert [it.name for it in tmp_path.rglob('*') if it.is_file() and it.stat().st_size] == [
        'mine.json'
    ]
