"""mmengine's Runner, fitted to reidkit's configs, and the runner that only scores."""

import uuid
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import master_only
from mmengine.hooks import ParamSchedulerHook
from mmengine.logging import MMLogger
from mmengine.runner import Runner
from torch import nn

from reidkit.datasets import ImageStore
from reidkit.engine.allocator import reuse_freed_memory
from reidkit.engine.distributed import join_processes
from reidkit.engine.hook_points import check_hook
from reidkit.engine.provenance import environment, plain_config
from reidkit.engine.schema import check_config
from reidkit.engine.tester import Scores, Tester, headline, score_table
from reidkit.engine.work_dir import WorkDir
from reidkit.errors import ReidkitError
from reidkit.models import Encoder
from reidkit.models.saving import load_encoder, load_weights
from reidkit.ops.blocks import share_blocks
from reidkit.registry import HOOKS, MODELS
from reidkit.settings import entries


def initial_encoder(settings: dict, load_from: str | None) -> Encoder:
    """The configured encoder before any training."""
    if not load_from:
        return MODELS.build(settings)
    encoder = MODELS.build(dict(settings, pretrained=False))
    load_weights(encoder, Path(load_from).expanduser())
    return encoder


class BaseRunner(Runner):
    """Finds the data, then builds the model, so that a wrong path costs no download."""

    def __init__(self, cfg: Config, launcher: str = 'none', resume: bool = False) -> None:
        check_config(cfg)
        reuse_freed_memory()
        join_processes(launcher, cfg.env_cfg.dist_timeout)
        self.files = WorkDir(Path(cfg.work_dir).expanduser())
        self.find_data(cfg)
        super().__init__(
            model=cfg.model.to_dict(),
            work_dir=str(self.files.path),
            launcher=launcher,
            resume=resume,
            env_cfg=dict(cudnn_benchmark=cfg.env_cfg.cudnn_benchmark),
            log_level=cfg.log_level,
            visualizer=cfg.visualizer.to_dict(),
            randomness=cfg.randomness.to_dict(),
            default_scope=None,
            # mmengine shares loggers and message hubs by name, and its own repeats within a second.
            experiment_name=f'reidkit_{uuid.uuid4().hex[:8]}',
            cfg=cfg,
        )
        if self.tester:
            self.tester.open(self.encoder, cfg.store.max_gb)

    def find_data(self, cfg: Config) -> None:
        self.tester = Tester(str(cfg.data_root), **cfg.test.to_dict()) if cfg.test else None

    @property
    def encoder(self) -> Encoder:
        """The encoder whose features are clustered, scored and saved."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    def extract(
        self,
        store: ImageStore,
        encoder: Encoder | None = None,
        *keep: Any,
        modalities: np.ndarray | None = None,
    ) -> np.ndarray:
        """The store's features, by ``Encoder.extract``. All processes must call this together."""
        with share_blocks():
            frozen = (encoder or self.encoder).frozen()
            return frozen.extract_by_modality(store.__getitem__, len(store), modalities, *keep)

    def score(self) -> Scores:
        if self.tester is None:
            return {}
        modalities = self.tester.test_set.images.modalities
        return self.tester.score(self.extract(self.tester.store, modalities=modalities))

    def save_model(self) -> None:
        """Called between the hooks and the scoring, since a hook may swap the weights for it."""

    def test(self) -> dict[str, Any]:
        """Score the encoder, show the table, and write and return ``metrics.json``."""
        self.call_hook('before_test')
        self.call_hook('before_test_epoch')
        self.save_model()
        scores = self.score()
        results = headline(scores)
        self.call_hook('after_test_epoch', metrics=results)
        self.call_hook('after_test')
        if scores:
            self.logger.info(f'Scores in percent:\n{score_table(scores)}')
            scalars = {f'test/{name}': it for name, it in headline(scores).items()}
            self.visualizer.add_scalars(scalars, self.epoch)
        results |= {'protocols': scores, **self.provenance()}
        self._write_metrics(results)
        return results

    def provenance(self) -> dict[str, Any]:
        return dict(
            seed=self.seed,
            **environment(self.encoder),
            encoder=self.encoder.describe(),
            test_data=self.tester and self.tester.describe(),
            config=plain_config(self.cfg),
        )

    @master_only
    def _write_metrics(self, results: dict[str, Any]) -> None:
        for folder in (WorkDir(self.log_dir), self.files):
            folder.write_metrics(results)
        self.logger.info(f'Wrote {self.files.metrics}')

    # What follows overrides mmengine's defaults.

    def wrap_model(self, model_wrapper_cfg: None, model: nn.Module) -> nn.Module:
        return model.to(get_device())  # the optimiser wrapper averages the gradients

    def register_hooks(self, default_hooks: None = None, custom_hooks: None = None) -> None:
        # Most of mmengine's default hooks make the device wait at every step.
        self.register_hook(ParamSchedulerHook())
        for _, hook in [*entries(self.cfg.hooks), *entries(self.cfg.custom_hooks)]:
            settings = hook.to_dict()
            priority = settings.pop('priority', None)
            check_hook(built := HOOKS.build(settings))
            self.register_hook(built, priority)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        # mmengine's drops the traceback of a TypeError.
        for hook in self.hooks:
            if hasattr(hook, fn_name):
                getattr(hook, fn_name)(self, **kwargs)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        return super().build_logger(*args, logger_name='reidkit', **kwargs)

    def get_hooks_info(self) -> str:
        return ', '.join(type(hook).__name__ for hook in self.hooks)

    def dump_config(self) -> None:
        """The visualiser saves it beside the log. mmengine's copy could overwrite the original."""

    def _log_env(self, env_cfg: dict) -> None:
        self.logger.info(f'Logging to {self.log_dir}')


class TestRunner(BaseRunner):
    """Scores a model file or checkpoint or, without one, the config's untrained encoder."""

    __test__ = False  # not a pytest class

    def __init__(self, cfg: Config, model_file: str | Path | None, launcher: str = 'none') -> None:
        if not cfg.get('test'):
            raise ReidkitError("The config has no 'test', so there is nothing to score.")
        self.model_file = model_file and Path(model_file).expanduser()
        super().__init__(cfg, launcher)

    @property
    def encoder(self) -> Encoder:
        return self.model

    def build_model(self, model: dict) -> Encoder:
        if self.model_file:
            return load_encoder(self.model_file, model['encoder'].get('precision', 'auto'))
        return initial_encoder(model['encoder'], self.cfg.load_from)

    def test(self) -> dict[str, Any]:
        self.call_hook('before_run')
        results = super().test()
        self.call_hook('after_run')
        self.visualizer.close()
        return results

    @master_only
    def _write_metrics(self, results: dict[str, Any]) -> None:
        if self.files.spare_training_metrics():
            self.logger.info(f"Moved the training run's metrics to {self.files.training_metrics}")
        super()._write_metrics(results)

    def provenance(self) -> dict[str, Any]:
        return {
            'model': str(self.model_file or self.cfg.load_from or 'untrained'),
            **super().provenance(),
        }
