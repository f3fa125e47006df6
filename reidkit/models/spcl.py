"""Self-paced contrastive learning (Ge et al., NeurIPS 2020), and MFMCL, which builds on it."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reidkit.errors import ReidkitError, require_choice, require_positive, require_within
from reidkit.models.layers import mixing_styles
from reidkit.models.reid_model import Extractor, Outputs, ReIDModel
from reidkit.registry import MODELS
from reidkit.structures import Batch, Embedding


@MODELS.register_module()
class SpCLModel(ReIDModel):
    """One softmax over the memories of all streams, and batch normalisation by domain.

    The encoder holds the target's BN layers and this model the sources', so a saved encoder has
    only what target images need.

    Args:
        target: The name of the target stream. The others are sources.
        embed_again: Refill the target's memory from the images before every epoch, not only the
            first. This is for epochs too short to visit most images.
        efdm_after: The backbone's layers after which sources take on the target's style.
        efdm_probability: The chance of that for each of those layers, at each step.
        efdm_alpha: An image keeps a share of its own style that is drawn from Beta(alpha, alpha).
    """

    def __init__(
        self,
        target: str = 'target',
        efdm_after: Sequence[str] = (),
        efdm_probability: float = 0.5,
        efdm_alpha: float = 0.1,
        embed_again: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.target, self.embed_again, self.efdm_after = target, embed_again, efdm_after
        self.efdm_probability, self.efdm_alpha = efdm_probability, efdm_alpha
        sources = self.sources_of(target)
        self._check()
        self.source_norms: Any = nn.ModuleDict(
            {name: copy.deepcopy(nn.ModuleList(self.encoder.norms)) for name in sources}
        )
        for name, memory in self.memories.items():
            memory.per_image = self.streams[name] is None

    @property
    def needs_equal_batches(self) -> str | None:
        return 'EFDM' if self.efdm_after else 'Fusion' if self.encoder.fusion else None

    def stream_features(self, stream: str, extract: Extractor) -> np.ndarray:
        memory = self.memories[stream]
        if self.embed_again:
            memory.rows = memory.rows[:0]
        if memory.rows.numel():  # once it is filled, the memory is what is clustered
            return memory.rows.cpu().numpy().copy()
        with self._norms_of(stream):
            return extract(self.encoder)

    def needs_features(self, stream: str) -> bool:
        return self.streams[stream] is None or not self.memories[stream].rows.numel()

    def forward(self, batches: Mapping[str, Batch]) -> dict[str, Outputs]:
        if self.target not in batches:
            raise ReidkitError(
                "The target's BN is the one that is saved, and at weight 0 it sees no image. "
                f'Set streams.{self.target}.forward_when_idle=True.'
            )
        with ExitStack() as stack:
            for name in self.efdm_after if len(batches) > 1 else ():
                if np.random.rand() < self.efdm_probability:
                    layer = self.encoder.backbone.get_submodule(name)
                    group = self.encoder.bn_group_size
                    stack.enter_context(mixing_styles(layer, group, self.efdm_alpha))
            # The target goes first, because the sources need its style.
            return super().forward(
                dict(sorted(batches.items(), key=lambda it: it[0] != self.target))
            )

    @contextmanager
    def encoding(self, stream: str, batch: Batch) -> Iterator[None]:
        with super().encoding(stream, batch), self._norms_of(stream):
            yield

    def heads(self, stream: str, embedding: Embedding) -> Outputs:
        outputs = super().heads(stream, embedding)
        # The stream's own classes come first, so its labels need no offset.
        others: list[Tensor] = [
            memory(outputs['unit'])
            for name, memory in self.memories.items()
            if name != stream and memory.rows.numel()
        ]
        outputs['memory'] = torch.cat([outputs['memory'], *others], 1)
        return outputs

    def _norms_of(self, stream: str) -> AbstractContextManager:
        norms = getattr(self.source_norms, stream, self.encoder.norms)
        return self.encoder.using_norms(list(norms))

    def _check(self) -> None:
        for name in self.streams:
            if not hasattr(getattr(self.memories, name, None), 'per_image'):
                raise ReidkitError(
                    'SpCLModel needs a HybridMemory, and a loss on it for all streams.'
                )
        layers = dict(self.encoder.backbone.named_modules())
        for name in self.efdm_after:
            require_choice('backbone layer', name, layers)
        require_within(self, 0, 1, efdm_probability=self.efdm_probability)
        require_positive(self, efdm_alpha=self.efdm_alpha)
