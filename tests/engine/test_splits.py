import json
from unittest.mock import Mock

import numpy as np
import pytest
from runs import miniature_config

from reidkit.cli import configs
from reidkit.cli.parser import parse_arguments
from reidkit.engine import TrainRunner, load_config
from reidkit.errors import ReidkitError


def reidkit(*arguments):
    args = parse_arguments(list(map(str, arguments)))
    getattr(configs, args.command)(args)


def read(folder):
    return json.loads((folder / 'metrics.json').read_text())


def test_one_command_trains_the_ten_splits_and_averages_them(tmp_path, monkeypatch):
    config = tmp_path / 'small.py'
    miniature_config('adca_regdb', tmp_path, {'log_level': 'ERROR'}).dump(config)
    stale = tmp_path / 'split_9/epoch_1.pth'
    stale.parent.mkdir()
    stale.write_text('of an earlier run')
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr('gc.collect', Mock(side_effect=[0, KeyboardInterrupt]))
        reidkit('train', config, '--all-splits')
    reidkit('train', config, '--all-splits', '--resume')
    assert next(stale.parent.glob('earlier_*/epoch_1.pth')).read_text() == 'of an earlier run'
    runs, summary = [read(tmp_path / f'split_{it}') for it in range(1, 11)], read(tmp_path)
    for split, run in enumerate(runs, 1):
        assert {it['split'] for it in (run['test_data'], *run['train_data'].values())} == {split}
    for protocol in ('visible_to_infrared', 'infrared_to_visible'):
        scores = [run['protocols'][protocol]['mAP'] for run in runs]
        assert summary['protocols'][protocol]['mAP'] == pytest.approx(np.mean(scores))
    assert summary['mAP'] == summary['protocols']['visible_to_infrared']['mAP']

    model = tmp_path / 'split_4/model.safetensors'
    with pytest.raises(ReidkitError, match='--split that the model was trained on'):
        reidkit('test', config, model)
    reidkit('test', config, model, '--split', 4)
    assert read(tmp_path / 'split_4/test')['protocols'] == runs[3]['protocols']


def test_training_and_testing_cannot_use_different_splits():
    with pytest.raises(ReidkitError, match='different splits'):
        load_config('adca_regdb', {'test.dataset.split': 2})


@pytest.mark.parametrize('flag', ['--all-splits', '--split=2'])
def test_a_dataset_without_splits_says_so(flag):
    with pytest.raises(ReidkitError, match='do not come in splits'):
        reidkit('train', 'hct_demo', flag)


def test_other_people_under_the_same_file_names_are_not_resumed(tmp_path):
    cfg = miniature_config('adca_sysu', tmp_path)
    TrainRunner(cfg).train()
    (tmp_path / 'data/SYSU-MM01/exp/val_id.txt').write_text('7,11')
    with pytest.raises(ReidkitError, match='other files'):
        TrainRunner(cfg, resume=True).train()
