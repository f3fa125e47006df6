"""The model of ADCA and PGM: visible and infrared streams through one trunk."""

from collections.abc import Mapping
from typing import Any

from reidkit.errors import ReidkitError
from reidkit.models.reid_model import Outputs, ReIDModel
from reidkit.models.two_stem import TwoStemEncoder
from reidkit.registry import MODELS
from reidkit.structures import Batch


@MODELS.register_module()
class CrossModalModel(ReIDModel):
    """Passes all streams through a :class:`TwoStemEncoder` together, each by its modality."""

    encoder: TwoStemEncoder

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if not isinstance(self.encoder, TwoStemEncoder):
            raise ReidkitError("CrossModalModel needs model.encoder.type='TwoStemEncoder'.")

    @property
    def needs_equal_batches(self) -> str:
        return "Sharing the trunk's BN groups"

    def forward(self, batches: Mapping[str, Batch]) -> dict[str, Outputs]:
        embeddings = self.encoder.embed_together(
            [(batch.modality, batch.images) for batch in batches.values()]
        )
        return {
            stream: self.heads(stream, embedding)
            for (stream, batch), embedding in zip(batches.items(), embeddings, strict=True)
            if batch.weight
        }
