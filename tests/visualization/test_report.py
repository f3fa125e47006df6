import os
import re
import shutil
import subprocess

import pytest
import torch
from runs import short_runner, tiny_encoder, write_crops

import reidkit
from reidkit.models.saving import save_encoder

CHROMIUM = (
    shutil.which('chromium') or shutil.which('chromium-browser') or shutil.which('google-chrome')
)
# The page allows no script of its own, so one that frames it does the looking.
INSPECTOR = """<iframe src="run/report.html" width="400" onload="
  const page = this.contentDocument, images = [...page.images];
  document.body.textContent = [
    'images ' + images.length,
    'broken ' + images.filter(it => !it.naturalWidth).length,
    'fetched ' + this.contentWindow.performance.getEntriesByType('resource').length,
    'injected ' + page.querySelectorAll('script, marquee').length,
    'overflow ' + (page.documentElement.scrollWidth - page.documentElement.clientWidth),
    'named ' + images.filter(it => it.title.startsWith('&quot;><marquee>')).length,
  ].join(', ')"></iframe>"""


@pytest.fixture
def run(tmp_path):
    short_runner('best_demo', tmp_path / 'run').train()
    return tmp_path / 'run'


@pytest.mark.skipif(CHROMIUM is None, reason='needs Chromium')
def test_the_page_stands_alone_in_a_browser_and_names_stay_text(run, tmp_path):
    write_crops(tmp_path / 'crops', '"><marquee>{number}&amp;.png')
    reidkit.report(run, tmp_path / 'crops')
    (tmp_path / 'frame.html').write_text(INSPECTOR)
    flags = '--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom '
    flags += (
        '--disable-background-networking --disable-component-update --allow-file-access-from-files'
    )
    flags += ' --no-sandbox' if hasattr(os, 'geteuid') and os.geteuid() == 0 else ''
    command = [CHROMIUM, *flags.split(), f'--user-data-dir={tmp_path / "profile"}']
    page = subprocess.check_output(
        [*command, (tmp_path / 'frame.html').as_uri()], text=True, timeout=120
    )
    seen = {name: int(count) for name, count in re.findall(r'(\w+) (\d+)', page)}
    assert seen['images'] > 80 and seen['named'] > 8
    assert seen['broken'] == seen['fetched'] == seen['injected'] == seen['overflow'] == 0


def test_labels_give_a_comparison_and_a_threshold(run, command, monkeypatch):
    log = []
    monkeypatch.setattr('reidkit.apis.reporting.print_log', lambda line, *_: log.append(line))
    command('report', run, '--false-match-rate', 0.05, '-o', 'page.html')
    assert re.search(r'before training \d.*A threshold of 0\.\d{4} passes 5%', log[0])
    assert 'trained on' not in ''.join(log)
    page = (run.parent / 'page.html').read_text()
    assert 'Before training' in page and 'too few labelled pairs' in page
    assert re.search(r'class="chosen"><td>5%</td>\s*<td>0\.\d{4}</td>', page)


def test_test_images_that_were_trained_on_are_counted(run, tmp_path):
    write_crops(tmp_path / 'mixed', domain=1, train_identities=2)
    for number, path in enumerate(
        short_runner('best_demo', run).streams['target'].images.paths[:3]
    ):
        shutil.copy(path, tmp_path / f'mixed/seen_{number}.png')
    problems = reidkit.report(run, gallery=tmp_path / 'mixed')
    assert problems[-1].startswith('3 of the 19 test images were trained on')
    assert 'Scores on mixed' in (run / 'report.html').read_text()


def test_a_collapsed_model_is_called_one(run):
    encoder = tiny_encoder()
    torch.nn.init.zeros_(encoder.neck.weight)
    torch.nn.init.ones_(encoder.neck.bias)
    save_encoder(encoder, run / 'model.safetensors')
    problems = reidkit.report(run)
    assert 'The model has collapsed' in problems[0] and 'Training did not help' in problems[-1]
    assert problems[0] in (run / 'report.html').read_text()
