"""The manual's commands and Python examples, on two-step runs from random weights."""

import re
import shlex
import shutil

import pytest
import timm
from runs import ROOT, tiny_model, write_crops

from reidkit.engine import load_config
from reidkit.engine.loop import StreamLoop

PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').rglob('*.md'))]
BLOCK = re.compile(r'^```(bash|python)\n(.*?)^```', re.MULTILINE | re.DOTALL)
# A placeholder, or what needs a benchmark's images. The plugin's own test installs and runs it.
CANNOT_RUN = re.compile(r'\b[A-Z]{3,}\b|_(market|market_cpu|simulated)\b|examples/plugin')


def steps(page):
    for language, block in BLOCK.findall(page.read_text()):
        if language == 'python':
            yield block
            continue
        for line in re.split(r'\n|&&', block.replace('\\\n', '')):
            words = shlex.split(line, comments=True)
            if words[:1] == ['reidkit'] and not CANNOT_RUN.search(shlex.join(words)):
                yield words[1:]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.setenv('REIDKIT_CACHE', str(tmp_path / 'cache'))
    for domain, name in enumerate(['crops', 'new_crops', 'gallery']):
        paths = write_crops(tmp_path / name, domain=domain)
    (tmp_path / 'query').mkdir()
    for path in paths[::8]:
        path.rename(tmp_path / 'query' / path.name)
    for name in 'ab':
        shutil.copy(paths[1], tmp_path / f'{name}.jpg')

    monkeypatch.setattr(
        'reidkit.engine.train_runner.StreamLoop', lambda runner, **_: StreamLoop(runner, 1, 2)
    )
    create_model = timm.create_model
    monkeypatch.setattr(
        timm,
        'create_model',
        lambda name, **settings: create_model(name, **settings | {'pretrained': False}),
    )
    (tmp_path / 'work_dirs/crops').mkdir(parents=True)
    tiny_model(tmp_path / 'work_dirs/crops/model.safetensors')
    return tmp_path


@pytest.mark.parametrize('page', [it for it in PAGES if any(steps(it))], ids=lambda it: it.stem)
def test_a_pages_examples_run_in_order(page, readers_folder, command):
    names = {}
    for step in steps(page):
        if isinstance(step, list):
            command(*step)
        elif step.startswith('_base_'):
            (readers_folder / 'mine.py').write_text(step)
            assert load_config(readers_folder / 'mine.py').streams
        else:
            exec(compile(step, str(page), 'exec'), names)
