import re

import numpy as np
import pytest
from runs import ROOT, short_runner

from reidkit.cli.options import parse_option

ROWS = [
    (f'{page.stem}_demo', switch)
    for page in sorted((ROOT / 'docs/methods').glob('*.md'))
    for switch in re.findall(r'^\|.*\| `(\w+\.[^`]*=[^`]*)` \|$', page.read_text(), re.MULTILINE)
]


def losses(demo, work_dir, options):
    # Long enough for the queue to overflow and for a cluster to come round again.
    runner = short_runner(demo, work_dir, options, epochs=2, iters=6)
    return [epoch['loss'] for epoch in runner.train()['epochs']]


@pytest.fixture(scope='module')
def full_methods(tmp_path_factory):
    return {demo: losses(demo, tmp_path_factory.mktemp(demo), {}) for demo in dict(ROWS)}


@pytest.mark.xdist_group('ablations')
@pytest.mark.parametrize(('demo', 'switch'), ROWS)
def test_every_documented_ablation_runs_and_changes_the_training(
    demo, switch, full_methods, tmp_path
):
    ablated = losses(demo, tmp_path, dict(map(parse_option, switch.split())))
    assert np.isfinite(ablated).all()
    assert ablated != full_methods[demo]
