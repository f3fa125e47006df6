"""The model that a config assembles: an encoder, per-stream heads and named losses."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmengine.optim import OptimWrapper
from torch import Tensor, nn

from reidkit.errors import ReidkitError, require_within, suggest
from reidkit.models.encoder import Encoder
from reidkit.models.layers import Classifier, gather_batch
from reidkit.registry import LOSSES, MEMORIES, MODELS
from reidkit.structures import Batch, Embedding, LabelRecord

Outputs = dict[str, Any]
"""What the losses can be computed on for one stream's global batch, by name."""
Extractor = Callable[..., np.ndarray]
"""Given an encoder and, optionally, ``Encoder.extract``'s ``keep``, embeds one stream's images."""


class LossTerm(nn.Module):
    """A loss, the outputs that it is computed ``on``, its weight, and its ``stream`` if not all."""

    def __init__(
        self,
        on: str | Sequence[str] = 'pooled',
        weight: float = 1.0,
        stream: str | None = None,
        **loss: Any,
    ) -> None:
        super().__init__()
        self.on = [on] if isinstance(on, str) else list(on)
        self.weight, self.stream = weight, stream
        self.loss = LOSSES.build(loss)
        self.reads_records: bool = getattr(self.loss, 'reads_records', False)
        kind = type(self.loss).__name__
        require_within(self.loss, 0, math.inf, weight=weight)
        if getattr(self.loss, 'takes_logits', False) and self.on[0] in ('pooled', 'neck', 'unit'):
            raise ReidkitError(f"{kind} takes logits: set on='classifier' or on='memory'.")

    def forward(self, outputs: Outputs, labels: Tensor) -> Tensor:
        """The unweighted loss."""
        value = self.loss(*(outputs[it] for it in self.on), labels)
        if not isinstance(value, Tensor) or value.numel() != 1:
            found = f'shape {tuple(value.shape)}' if isinstance(value, Tensor) else repr(value)
            raise ReidkitError(
                f'{type(self.loss).__name__} must return a tensor of one number, not {found}.'
            )
        return value.reshape(())


def is_rebuilt(name: str) -> bool:
    """Whether the model's tensor of this name is a loss's or a memory's, and so may be renewed."""
    return not {'losses', 'memories'}.isdisjoint(name.split('.'))


@MODELS.register_module()
class ReIDModel(nn.Module):
    """Applies named losses to each stream's global batch.

    Args:
        encoder: An encoder or its config.
        losses: Loss configs by name; None switches one off. Beside the loss's own settings,
            each takes those of :class:`LossTerm`.
        streams: Each stream's number of identities, or None where labels come from clustering.
        memory: The config of the memory of each stream that has a loss on one.
    """

    OUTPUTS: tuple[str, ...] = ('pooled', 'neck', 'unit', 'classifier', 'memory', 'cameras')

    def __init__(
        self,
        encoder: Encoder | dict,
        losses: Mapping[str, dict | None],
        streams: Mapping[str, int | None],
        memory: dict | None = None,
    ) -> None:
        super().__init__()
        self.streams = dict(streams)
        self._batch_sizes: dict[str, int] = {}
        self.losses: Any = nn.ModuleDict(
            {name: LossTerm(**term) for name, term in losses.items() if term is not None}
        )
        self._check_losses(has_memory=memory is not None)
        self._camera_users = self.streams_using('cameras')
        self.memories: Any = nn.ModuleDict(
            {name: MEMORIES.build(memory) for name in self.streams_using('memory')}
        )
        self.encoder: Encoder = MODELS.build(encoder) if isinstance(encoder, dict) else encoder
        self.classifiers: Any = self.new_classifiers('classifier', self.encoder.dim)

    @property
    def test_encoder(self) -> Encoder:
        """The encoder that is scored and saved."""
        return self.encoder

    @property
    def needs_equal_batches(self) -> str | None:
        """What needs all streams to have one batch size, if anything does."""
        return None

    def terms(self, stream: str) -> dict[str, LossTerm]:
        return {name: it for name, it in self.losses.items() if it.stream in (None, stream)}

    def streams_using(self, output: str) -> list[str]:
        return [it for it in self.streams if any(output in t.on for t in self.terms(it).values())]

    def new_classifiers(self, output: str, dim: int) -> nn.ModuleDict:
        users = self.streams_using(output)
        return nn.ModuleDict({name: Classifier(dim, self.streams[name] or 0) for name in users})

    def check_stream(self, name: str, sampler: Any, twin: str | None) -> None:
        """Raise before training if the stream's batches do not suit this model."""
        needed = max(getattr(it.loss, 'min_instances', 1) for it in self.terms(name).values())
        if sampler.instances < needed:
            raise ReidkitError(
                f'The losses need streams.{name}.sampler.instances to be at least {needed}.'
            )
        self._batch_sizes[name] = sampler.batch_size
        if self.needs_equal_batches and len(set(self._batch_sizes.values())) > 1:
            raise ReidkitError(
                f'{self.needs_equal_batches} needs the batches of all streams to be one size, not '
                f'{self._batch_sizes}.'
            )

    def needs_features(self, stream: str) -> bool:
        return self.streams[stream] is None or bool(self._rebuilt_parts(stream))

    def stream_features(self, stream: str, extract: Extractor) -> np.ndarray:
        """The unit-length features that a stream is clustered by and its heads start from."""
        return extract(self.test_encoder)

    def rebuild(self, stream: str, record: LabelRecord) -> list[nn.Parameter]:
        """Adopt a stream's labels. Returns the parameters whose optimiser state is now stale."""
        for part in self._rebuilt_parts(stream):
            part.rebuild(record)
        if stream in self.classifiers and self.streams[stream] is None:
            self.classifiers[stream].rebuild(record)
            return list(self.classifiers[stream].parameters())
        return []

    def train_step(
        self, batches: Mapping[str, Batch], optim_wrapper: OptimWrapper
    ) -> dict[str, Tensor]:
        """One optimiser step. Returns the total 'loss' and its unweighted terms, on the device."""
        outputs = self(batches)
        losses = self.compute_losses(batches, outputs)
        optim_wrapper.update_params(losses['loss'])
        self.update_memories(batches, outputs)
        return {name: value.detach() for name, value in losses.items()}

    def forward(self, batches: Mapping[str, Batch]) -> dict[str, Outputs]:
        """The outputs of the streams that are trained on. The others only pass through."""
        pooled, outputs = [], {}
        for stream, batch in batches.items():
            with self.encoding(stream, batch):
                pooled.append(
                    gather_batch(self.encoder.for_modality(batch.modality).pool(batch.images))
                )
        for (stream, batch), fused in zip(batches.items(), self.encoder.fuse(pooled), strict=True):
            with self.encoding(stream, batch):
                embedding = self.encoder.finish(fused)
            if batch.weight:
                outputs[stream] = self.heads(stream, embedding)
        return outputs

    @contextmanager
    def encoding(self, stream: str, batch: Batch) -> Iterator[None]:
        """Surrounds each use of the encoder on a stream's batch."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and batch.weight > 0):
            yield

    def heads(self, stream: str, embedding: Embedding) -> Outputs:
        outputs = dict(embedding._asdict(), unit=embedding.unit)
        if stream in self.classifiers:
            outputs['classifier'] = self.classifiers[stream](embedding.neck)
        if stream in self.memories:
            outputs['memory'] = self.memories[stream](outputs['unit'])
        return outputs

    def compute_losses(
        self, batches: Mapping[str, Batch], outputs: Mapping[str, Outputs]
    ) -> dict[str, Tensor]:
        terms, weighted = {}, []
        for stream, output in outputs.items():
            labels = batches[stream].labels.to(self.encoder.device, non_blocking=True)
            if stream in self._camera_users:
                output['cameras'] = self._cameras(stream, batches[stream])
            for name, term in self.terms(stream).items():
                value = terms[f'{stream}/{name}'] = term(output, labels)
                weighted.append(batches[stream].weight * self.weigh(stream, term) * value)
        return {'loss': torch.stack(weighted).sum(), **terms}

    def weigh(self, stream: str, term: LossTerm) -> float:
        return term.weight

    def update_memories(self, batches: Mapping[str, Batch], outputs: Mapping[str, Outputs]) -> None:
        for stream, output in outputs.items():
            if stream in self.memories:
                memory, batch = self.memories[stream], batches[stream]
                features = output[getattr(memory, 'stores', 'unit')].detach()
                memory.update(features, batch.labels, batch.indices)

    def require_stream(self, name: str) -> None:
        if name not in self.streams:
            raise ReidkitError(f"The model needs the stream '{name}', which is missing.")

    def sources_of(self, target: str) -> list[str]:
        """The streams beside ``target``, which must all be labelled."""
        self.require_stream(target)
        sources = [name for name in self.streams if name != target]
        for name in sources:
            if self.streams[name] is None:
                raise ReidkitError(f"The source '{name}' must be labelled, and have no clusterer.")
        return sources

    def _rebuilt_parts(self, stream: str) -> list[Any]:
        """The stream's memory, and its losses that keep something from each epoch's record."""
        parts = [it.loss for it in self.terms(stream).values() if it.reads_records]
        return [self.memories[stream], *parts] if stream in self.memories else parts

    def _cameras(self, stream: str, batch: Batch) -> Tensor:
        if batch.cameras is None:
            raise ReidkitError(f"A loss is on 'cameras', and the stream '{stream}' has none.")
        return batch.cameras.to(self.encoder.device, non_blocking=True)

    def _check_losses(self, has_memory: bool) -> None:
        for name, term in self.losses.items():
            try:
                inspect.signature(term.loss.forward).bind(*term.on, 'labels')
            except TypeError:
                raise ReidkitError(
                    f'model.losses.{name} does not take the inputs on={term.on}.'
                ) from None
            for output in set(term.on).difference(self.OUTPUTS):
                advice = suggest(str(output), self.OUTPUTS)
                raise ReidkitError(f"A loss cannot be computed on '{output}'. {advice}")
            if term.reads_records and term.stream is None and len(self.streams) > 1:
                raise ReidkitError(f'model.losses.{name} serves one stream, so set its `stream`.')
            if term.stream not in (None, *self.streams):
                raise ReidkitError(
                    f"model.losses.{name} is for the stream '{term.stream}', which is missing. "
                    'Add that stream, or switch the loss off with None.'
                )
        for stream in self.streams:
            if not self.terms(stream):
                raise ReidkitError(f"model.losses has nothing for the stream '{stream}'.")
        if has_memory != bool(self.streams_using('memory')):
            raise ReidkitError("model.memory and a loss with on='memory' need each other.")
