import sys

from runs import miniature_config

from reidkit.shipped import shipped_configs
from tools import reproduce


def test_the_table_is_filled_in_pieces_and_says_what_has_not_run(tmp_path, monkeypatch, capsys):
    load_config = reproduce.load_config

    def miniature(name, options):
        if name != 'hct_market':
            return load_config(name, options)
        return miniature_config(name, tmp_path, options | {'train_cfg.max_epochs': 2})

    def line(name, *arguments):
        places = ['--data-root', str(tmp_path / 'data'), '--work-dir', str(tmp_path / 'runs')]
        monkeypatch.setattr(sys, 'argv', ['reproduce.py', name, *places, *arguments])
        reproduce.main()
        return next(it for it in capsys.readouterr().out.splitlines() if f'| `{name}`' in it)

    monkeypatch.setattr(reproduce, 'load_config', miniature)
    assert set(reproduce.ROWS) <= set(shipped_configs())
    assert 'not run' in line('hct_market', '--minutes', '0')
    assert 'unfinished, at epoch_1' in line('hct_market', '--minutes', '0.001')
    assert '| met |' in (finished := line('hct_market')) or '| missed |' in finished
    assert 'not run |  | ' in (missing := line('adca_sysu')) and 'SYSU' in missing
