"""An encoder for visible and infrared images: a stem for each, and one trunk."""

import copy
from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from reidkit.errors import ReidkitError
from reidkit.models.backbone import Maps
from reidkit.models.encoder import Encoder
from reidkit.models.layers import gather_batch
from reidkit.registry import MODELS
from reidkit.structures import MODALITIES, Embedding, require_modality

# What timm's families call the layers ahead of their first stage.
_STEMS = (('conv1', 'bn1', 'act1', 'maxpool'), ('conv_stem', 'bn1'), ('stem',), ('patch_embed',))


@MODELS.register_module()
class TwoStemEncoder(Encoder):
    """Takes :class:`Encoder`'s settings. Both stems start from the backbone's own.

    Call ``encoder.for_modality('infrared')(images)``: it does not guess what it is shown.
    """

    needs_modality = True
    modality: str | None = None

    def adapt_backbone(self) -> None:
        layers = dict(self.backbone.named_children())
        names = next((it for it in _STEMS if layers.keys() >= set(it)), None)
        if names is None:
            raise ReidkitError(
                f'TwoStemEncoder finds no stem in this {type(self.backbone).__name__}. '
                "Use a ResNet, or a backbone with a 'stem' or a 'patch_embed'."
            )
        if self.fusion is not None:
            raise ReidkitError('TwoStemEncoder does not take fusion=True.')
        stem = nn.Sequential(OrderedDict((name, layers[name]) for name in names))
        self.stems = nn.ModuleDict({modality: copy.deepcopy(stem) for modality in MODALITIES})
        for name in names:
            setattr(self.backbone, name, _stand_in(layers[name]))

    def backbone_parts(self) -> list[nn.Module]:
        return [*self.stems.values(), self.backbone]

    def for_modality(self, modality: str | None) -> 'TwoStemEncoder':
        self._stem(modality)
        view = copy.copy(self)
        view.modality = modality
        return view

    def feature_maps(self, images: Tensor) -> Maps:
        return super().feature_maps(self._stem(self.modality)(images))

    def embed_together(self, batches: Sequence[tuple[str | None, Tensor]]) -> list[Embedding]:
        """Embed the global batch of each (modality, share), all of one size.

        The trunk normalises the n-th BN groups of all batches as one, so that its statistics hold
        for every modality.
        """
        groups = self.form_groups(len(batches[0][1]))
        with self.lowered_precision():
            stems = [
                self._stem(modality)(images.contiguous(memory_format=torch.channels_last))
                for modality, images in batches
            ]
            parts = zip(*(it.chunk(groups) for it in stems), strict=True)
            maps = super().feature_maps(torch.cat([it for group in parts for it in group]))
        pooled = gather_batch(self.pool_maps(maps))
        groups = self.form_groups(len(pooled) // len(batches))
        by_batch = (
            it.view(groups, len(batches), -1, self.dim).transpose(0, 1).flatten(1, 2)
            for it in (pooled, self.neck(pooled))
        )
        return [Embedding(*it) for it in zip(*by_batch, strict=True)]

    def _stem(self, modality: str | None) -> nn.Module:
        if modality is None:
            raise ReidkitError(
                'This model has a stem for visible images and one for infrared, so it needs to be '
                "told their modality: pass modality='visible' or modality='infrared'."
            )
        require_modality(modality)
        return self.stems[modality]


def _stand_in(layer: nn.Module) -> nn.Module:
    """Does nothing, but has the layer's settings: a transformer looks up its patch grid there."""
    identity = nn.Identity()
    vars(identity).update({name: it for name, it in vars(layer).items() if name[0] != '_'})
    return identity
