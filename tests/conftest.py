import os
import signal
import tempfile
from contextlib import nullcontext

import pytest

# One thread, here and in subprocesses, makes results comparable bit for bit and lets tests run side
# by side. Nothing may need the network, a GPU that a test did not ask for, or the user's cache.
os.environ['OMP_NUM_THREADS'] = '1'
os.environ['HF_HUB_OFFLINE'] = '1'
_cache = tempfile.TemporaryDirectory(prefix='reidkit_tests_')
os.environ['REIDKIT_CACHE'] = _cache.name


def pytest_addoption(parser):
    parser.addoption('--kills', type=int, default=2, help='SIGKILLs for each demo config')


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture(autouse=True)
def runners_use_the_cpu(request, monkeypatch):
    if 'cuda' not in request.node.name:
        monkeypatch.setattr('reidkit.engine.runner.get_device', lambda: 'cpu')
        monkeypatch.setattr('torch.cuda.is_available', lambda: False)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `reidkit ...` in this process and in an empty folder, and returns what it printed."""
    from reidkit.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, 'signal', lambda number, handler: None)

    def run(*arguments, fails=False):
        capsys.readouterr()
        with pytest.raises(SystemExit, match='1') if fails else nullcontext():
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        return printed.err if fails else printed.out

    return run
