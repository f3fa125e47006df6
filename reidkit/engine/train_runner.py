"""The runner that trains: it assembles a run, starts or resumes it, and keeps its files."""

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, get_world_size, is_main_process, master_only

from reidkit.datasets import ImageLoader
from reidkit.engine import checkpoint
from reidkit.engine.distributed import check_batches
from reidkit.engine.epoch_log import EpochLog
from reidkit.engine.loop import StreamLoop
from reidkit.engine.optimisation import build_optimisation
from reidkit.engine.provenance import environment
from reidkit.engine.runner import BaseRunner, initial_encoder
from reidkit.engine.streams import Stream
from reidkit.engine.tester import SCORE_NAMES, headline
from reidkit.errors import ReidkitError
from reidkit.models import Encoder, ReIDModel
from reidkit.models.saving import save_encoder
from reidkit.registry import MODELS
from reidkit.settings import entries


class TrainRunner(BaseRunner):
    """``TrainRunner(load_config('hct_demo')).train()`` is what ``reidkit train`` does.

    Attributes:
        streams: The streams by name.
        epoch_log: The figures of the epoch under way.
        history: The figures of every finished epoch.
    """

    def __init__(self, cfg: Config, resume: bool = False, launcher: str = 'none') -> None:
        self.epoch_log = EpochLog()
        self.history: list[dict[str, float]] = []
        super().__init__(cfg, launcher, resume)
        for name, stream in self.streams.items():
            self.model.check_stream(name, stream.sampler, stream.twin)
            if self.encoder.needs_modality and stream.modality is None:
                raise ReidkitError(f'The encoder has two stems, so set streams.{name}.modality.')
        self._train_loop = StreamLoop(self, **cfg.train_cfg)
        build_optimisation(self)
        for stream in self.streams.values():
            stream.store.keep_on(self.device)

    def find_data(self, cfg: Config) -> None:
        self.streams = {
            name: Stream(name, str(cfg.data_root), **stream.to_dict())
            for name, stream in entries(cfg.streams)
        }
        samplers = {name: stream.sampler for name, stream in self.streams.items()}
        check_batches(samplers, cfg.model.encoder.get('bn_group_size'), get_world_size())
        super().find_data(cfg)

    def build_model(self, model: dict) -> ReIDModel:
        """mmengine's constructor calls this.

        It decodes the images too, which need the encoder's size and give the heads theirs.
        """
        self.resume_from = self._checkpoint_to_resume()
        encoder = self._starting_encoder(model['encoder'])
        for stream in self.streams.values():
            stream.open(ImageLoader(encoder.input_size), self.cfg.store.max_gb)
        identities = {name: stream.num_identities for name, stream in self.streams.items()}
        return MODELS.build(dict(model, encoder=encoder, streams=identities))

    @property
    def encoder(self) -> Encoder:
        return self.model.test_encoder

    def active_streams(self) -> list[Stream]:
        return [stream for stream in self.streams.values() if stream.weight]

    def describe_streams(self) -> dict[str, Any]:
        return {name: stream.describe() for name, stream in self.streams.items()}

    def train(self) -> dict[str, Any]:
        """Train, save the model and score it. Returns the contents of ``metrics.json``."""
        if is_main_process():
            self.files.claim()
        try:
            self._announce()
            self.call_hook('before_run')
            self._start_or_resume()
            self.train_loop.run()
            results = self.test()
            self.call_hook('after_run')
            return results
        finally:
            self.files.release()
            self.visualizer.close()

    @master_only
    def save_model(self) -> None:
        save_encoder(self.encoder, self.files.model)
        self.logger.info(f'Wrote {self.files.model}')

    def finish_epoch(self) -> None:
        """Called after the epoch's last hook, so that the checkpoint holds all hooks' state."""
        log = self.epoch_log
        log.settle()
        if self.tester and self.tester.interval and self.epoch % self.tester.interval == 0:
            with log.timed('test'):
                scores = headline(self.score())
            log.scalars |= {f'test/{name}': value for name, value in scores.items()}
        for stream in self.streams.values():
            stream.end_epoch()
        self.history.append({'epoch': self.epoch, **log.scalars})
        state = checkpoint.capture(self)
        if is_main_process():
            checkpoint.write_checkpoint(state, self.files.checkpoint(self.epoch))
            self.files.keep_newest(self.train_loop.keep_checkpoints)
        self.logger.info(f'Epoch {self.epoch}/{self.max_epochs} | {log}')
        self.visualizer.add_scalars(log.scalars, self.epoch)
        self.message_hub.update_scalars({f'train/{key}': it for key, it in log.scalars.items()})

    def provenance(self) -> dict[str, Any]:
        record = {**super().provenance(), 'train_data': self.describe_streams()}
        if scored := [epoch for epoch in self.history if 'test/mAP' in epoch]:
            best = max(scored, key=lambda epoch: epoch['test/mAP'])
            scores = {name: best[f'test/{name}'] for name in SCORE_NAMES}
            record['best_selected_on_test'] = {'epoch': best['epoch'], **scores}
        return {**record, 'epochs': self.history}

    @master_only
    def _write_metrics(self, results: dict[str, Any]) -> None:
        super()._write_metrics(results)
        self.files.training_metrics.unlink(missing_ok=True)  # this run's own, from before a resume

    def _checkpoint_to_resume(self) -> Path | None:
        newest = [self.files.checkpoints()[-1:] if self._resume else []]
        broadcast_object_list(newest)
        return next(iter(newest[0]), None)

    def _starting_encoder(self, settings: dict) -> Encoder:
        if self.resume_from:
            return MODELS.build(dict(settings, pretrained=False))
        if self.cfg.load_from and self.files.owns(Path(self.cfg.load_from).expanduser()):
            raise ReidkitError(
                'The model to start from is a file of the run in the work folder, which a new run '
                'there would move aside. Choose another --work-dir.'
            )
        return initial_encoder(settings, self.cfg.load_from)

    def _start_or_resume(self) -> None:
        if self.resume_from:
            # Only the first process need see the work folder.
            saved = [checkpoint.read_checkpoint(self.resume_from) if is_main_process() else {}]
            broadcast_object_list(saved)
            checkpoint.restore(self, saved[0])
            self.logger.info(f'Resuming after epoch {self.epoch}, from {self.resume_from}')
        elif self._resume:
            self.logger.info(f'No checkpoint in {self.work_dir}, so the run starts from epoch 1.')
        if self.epoch < self.max_epochs and is_main_process():
            self.files.set_aside(checkpoints=not self.resume_from)

    def _announce(self) -> None:
        tested = {'test': self.tester.describe()} if self.tester else {}
        for name, data in (self.describe_streams() | tested).items():
            counts = [
                f'{data[it]:,} {it}' for it in ('images', 'identities', 'cameras') if it in data
            ]
            unused = '' if data.get('labelled', True) else '; identities are not used'
            estimated = ' (estimated)' if data.get('cameras_estimated') else ''
            self.logger.info(f'{name}: {data["name"]}, {", ".join(counts)}{estimated}{unused}')
        setup = environment(self.encoder)
        self.logger.info(
            f'Training on {setup["device"]} in {setup["precision"]}, with {self.world_size} '
            f'process(es) and seed {self.seed}'
        )
