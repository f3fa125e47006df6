"""The files of a run in its work folder."""

import json
import re
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mmengine.logging import print_log

from reidkit.errors import ReidkitError
from reidkit.files import atomic_write, earlier_name


class WorkDir:
    """Only the first process of a run uses this to write."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.model = self.path / 'model.safetensors'
        self.metrics = self.path / 'metrics.json'
        self.training_metrics = self.path / 'training_metrics.json'
        self.report = self.path / 'report.html'
        self._pointer = self.path / 'last_checkpoint'
        self._lock = FileLock(self.path / '.lock', blocking=False)

    def claim(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise ReidkitError(
                f'Another run is training in {self.path}. Stop it or choose another --work-dir.'
            ) from None

    def release(self) -> None:
        self._lock.release()

    def write_metrics(self, results: dict[str, Any]) -> None:
        with atomic_write(self.metrics) as file:
            file.write(json.dumps(results, indent=2, default=float).encode())

    def read_training_metrics(self) -> dict[str, Any]:
        path = self.training_metrics if self.training_metrics.is_file() else self.metrics
        return json.loads(path.read_bytes())

    def spare_training_metrics(self) -> bool:
        """Move ``metrics.json`` out of a test's way, if it is the one that training wrote."""
        if not self.metrics.is_file() or b'"train_data":' not in self.metrics.read_bytes():
            return False
        self.metrics.replace(self.training_metrics)
        return True

    def checkpoint(self, epoch: int) -> Path:
        return self.path / f'epoch_{epoch}.pth'

    def checkpoints(self) -> list[Path]:
        """Oldest first. All are whole, since a file gets its name only when it is complete."""
        names = (
            re.fullmatch(r'epoch_([1-9]\d*)\.pth', it.name) for it in self.path.glob('epoch_*')
        )
        return [self.checkpoint(epoch) for epoch in sorted(int(it[1]) for it in names if it)]

    def keep_newest(self, count: int) -> None:
        """Point ``last_checkpoint`` at the newest checkpoint, and delete all but ``count``."""
        self._point_at_newest()
        for old in self.checkpoints()[:-count]:
            old.unlink()

    def owns(self, file: Path) -> bool:
        return file.resolve() in (it.resolve() for it in (self.model, *self.checkpoints()))

    def set_aside(self, checkpoints: bool, *others: Path) -> None:
        """Move an earlier run's results, and its ``checkpoints`` if asked, into a new subfolder."""
        files = [self.model, self.metrics, self.training_metrics, self.report, *others]
        # The newest goes last, so that a move that is cut short still leaves it to resume from.
        files += [self._pointer, *self.checkpoints()] if checkpoints else []
        files = [file for file in files if file.exists()]
        if not files:
            return
        folder = earlier_name(self.path, files[-1])
        folder.mkdir()
        for file in files:
            file.rename(folder / file.name)
        WorkDir(folder)._point_at_newest()
        advice = ' Give that as --work-dir with --resume to go on with it.'
        advice *= bool(WorkDir(folder).checkpoints())
        print_log(f"Moved the earlier run's files to {folder}.{advice}", 'current')

    def _point_at_newest(self) -> None:
        for newest in self.checkpoints()[-1:]:
            with atomic_write(self._pointer) as file:
                file.write(bytes(newest.resolve()))
