"""The network that turns images into features: backbone, pooling and neck."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmcv.cnn import fuse_conv_bn
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import ResNet
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from reidkit.errors import ReidkitError, require_choice, require_whole, require_within
from reidkit.models.backbone import (
    Maps,
    create_backbone,
    keep_stages,
    maps_of,
    probe,
    remove_last_stride,
    replace_modules,
    warn_of_unseen_pixels,
)
from reidkit.models.layers import (
    POOLINGS,
    DomainFusion,
    GroupedBatchNorm,
    WinogradConv2d,
    pool_stripes,
)
from reidkit.models.precision import backbone_dtype
from reidkit.ops.blocks import map_blocks
from reidkit.registry import MODELS
from reidkit.structures import Embedding, require_modality

_MOST_STRIPES = 64


@MODELS.register_module()
class Encoder(nn.Module):
    """Maps normalised images to an :class:`~reidkit.structures.Embedding`.

    Args:
        backbone: A timm model name.
        pretrained: True to download its weights, a file to read them from, or False.
        input_size: Height and width.
        last_stride: 1 removes the backbone's last downsampling; 2 leaves the backbone as it is.
        pooling: 'avg', 'gem', or 'fixed_gem' with the exponent held at 3.
        neck: Whether batch normalisation without a bias follows the pooling.
        fusion: Whether MFMCL's multi-domain information fusion comes before the neck.
        bn_group_size: How many consecutive training images share batch statistics. None for all.
        precision: The backbone's: 'auto', 'float32' or 'bfloat16'. The rest is always float32.
        mean: Pixel mean in [0, 1], by default the one that the backbone was trained with.
        std: Pixel standard deviation, likewise.
        backbone_args: Further arguments of ``timm.create_model``.
        flip_average: Outside training, average the features of an image and of its mirror.
        stages: Pool these of the backbone's stages, as timm numbers them, instead of its output.
            Layers after the last are dropped.
        stripes: Pool this many horizontal stripes separately.
    """

    mean: Tensor
    std: Tensor
    needs_modality = False  # whether images must go through `for_modality`

    def __init__(
        self,
        backbone: str = 'resnet50.tv_in1k',
        pretrained: bool | str = True,
        input_size: tuple[int, int] = (256, 128),
        last_stride: int = 2,
        pooling: str = 'avg',
        neck: bool = True,
        bn_group_size: int | None = None,
        precision: str = 'auto',
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        backbone_args: Mapping[str, Any] | None = None,
        fusion: bool = False,
        flip_average: bool = False,
        stages: Sequence[int] | None = None,
        stripes: int = 1,
    ) -> None:
        super().__init__()
        if len(input_size) != 2:
            raise ReidkitError(f'input_size must be a height and a width, not {input_size}.')
        require_whole(self, 1, height=input_size[0], width=input_size[1], stripes=stripes)
        if last_stride not in (1, 2):
            raise ReidkitError(f'last_stride must be 1 or 2, not {last_stride}.')
        require_within(self, 1, _MOST_STRIPES, stripes=stripes)
        require_choice('pooling', pooling, POOLINGS)
        if bn_group_size is not None:
            require_whole(self, 2, bn_group_size=bn_group_size)
        backbone_dtype(precision, torch.device('cpu'))
        if precision == 'auto' and input_size[1] <= 16:
            precision = 'float32'  # oneDNN's bfloat16 misconvolves maps one pixel wide at stride 2
        self.input_size = (input_size[0], input_size[1])
        self.bn_group_size, self.precision = bn_group_size, precision
        self.flip_average, self.stages, self.stripes = flip_average, stages, stripes

        self.backbone: Any = create_backbone(
            backbone, pretrained, self.input_size, backbone_args or {}
        )
        warn_of_unseen_pixels(self.backbone, self.input_size)
        if stages is not None:
            keep_stages(self.backbone, stages)
        if last_stride == 1:
            remove_last_stride(self.backbone, self.input_size, stages)
        sample = probe(self.backbone, self.input_size, stages)
        self._channels_first = isinstance(sample, list) or (
            sample.ndim == 4 and sample.shape[1] == self.backbone.num_features
        )
        self.pooling = POOLINGS[pooling]()
        self.dim: int = Encoder.pool_maps(self, sample).shape[1]  # a subclass is not ready yet
        self.fusion = DomainFusion(self.dim) if fusion else None
        self.neck = nn.BatchNorm1d(self.dim) if neck else nn.Identity()
        if isinstance(self.neck, nn.BatchNorm1d):
            self.neck.bias.requires_grad_(False)

        trained_with = self.backbone.pretrained_cfg
        mean = mean or trained_with.get('mean', IMAGENET_DEFAULT_MEAN)
        std = std or trained_with.get('std', IMAGENET_DEFAULT_STD)
        if len(mean) != 3 or len(std) != 3 or not all(std):
            raise ReidkitError('mean and std must be three numbers each, and no std may be 0.')
        self.register_buffer('mean', torch.tensor(mean).float().view(3, 1, 1), persistent=False)
        self.register_buffer('std', torch.tensor(std).float().view(3, 1, 1), persistent=False)
        self._settings = dict(
            backbone=backbone,
            backbone_args=dict(backbone_args or {}),
            input_size=self.input_size,
            last_stride=last_stride,
            pooling=pooling,
            neck=neck,
            fusion=fusion,
            mean=mean,
            std=std,
        )
        # Unset, these are left out, for subclasses that do not take them.
        extras = dict(flip_average=flip_average, stages=stages, stripes=stripes > 1 and stripes)
        self._settings |= {name: value for name, value in extras.items() if value}

        self.adapt_backbone()
        replace_modules(self, WinogradConv2d.suits, WinogradConv2d)
        self._norm_places = replace_modules(
            self, lambda it: isinstance(it, _BatchNorm), GroupedBatchNorm
        )
        self.norms: list[GroupedBatchNorm] = [getattr(*place) for place in self._norm_places]
        self.to(memory_format=torch.channels_last)

    def adapt_backbone(self) -> None:
        """A subclass rearranges layers here, before the norms and convolutions are taken over."""

    def backbone_parts(self) -> list[nn.Module]:
        return [self.backbone]

    @property
    def device(self) -> torch.device:
        return self.mean.device

    def describe(self) -> dict[str, Any]:
        """The plain data from which a saved encoder is rebuilt. A subclass adds its arguments."""
        return dict(type=type(self).__name__, **self._settings)

    def for_modality(self, modality: str | None) -> 'Encoder':
        """The encoder for such images, with the same weights. This one treats all images alike."""
        if modality is not None:
            require_modality(modality)
        return self

    def to_float(self, pixels: Tensor) -> Tensor:
        """uint8 (N, H, W, 3) to float (N, 3, H, W) in [0, 1], on the encoder's device."""
        return pixels.to(self.device, non_blocking=True).permute(0, 3, 1, 2) / 255

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def forward(self, images: Tensor) -> Embedding:
        def embed(view: Tensor) -> Embedding:
            return self.finish(*self.fuse([self.pool(view)]))

        plain = embed(images)
        if self.training or not self.flip_average:
            return plain
        mirrored = embed(images.flip(3))
        # Scaled first, so that the two views count equally.
        return Embedding((plain.pooled + mirrored.pooled) / 2, (plain.unit + mirrored.unit) / 2)

    def pool(self, images: Tensor) -> Tensor:
        self.form_groups(images.shape[0])  # len() would fix an exported graph's batch size
        with self.lowered_precision():
            maps = self.feature_maps(images.contiguous(memory_format=torch.channels_last))
        return self.pool_maps(maps)

    def lowered_precision(self) -> torch.autocast:
        lowered = backbone_dtype(self.precision, self.device) == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled=lowered)

    def feature_maps(self, images: Tensor) -> Maps:
        return maps_of(self.backbone, images, self.stages)

    def pool_maps(self, maps: Maps) -> Tensor:
        if isinstance(maps, list):
            return torch.cat([self.pool_maps(it) for it in maps], 1)
        if self._channels_first:
            maps = maps.permute(0, 2, 3, 1)
        class_tokens = getattr(self.backbone, 'num_prefix_tokens', 0) if maps.ndim == 3 else 0
        return pool_stripes(self.pooling, maps[:, class_tokens:].float(), self.stripes)

    def fuse(self, domains: list[Tensor]) -> list[Tensor]:
        return domains if self.fusion is None else self.fusion(domains)

    def finish(self, pooled: Tensor) -> Embedding:
        self.form_groups(pooled.shape[0])
        return Embedding(pooled, self.neck(pooled))

    def form_groups(self, count: int) -> int:
        """Tell the norms how many BN groups ``count`` images make, and return that."""
        if not (self.training and self.bn_group_size):
            return 1
        groups, left_over = divmod(count, self.bn_group_size)
        if left_over:
            raise ReidkitError(f'{count} images do not form groups of bn_group_size.')
        for norm in self.norms:
            norm.groups = groups
        return groups

    @contextmanager
    def using_norms(self, norms: list[GroupedBatchNorm]) -> Iterator[None]:
        """Stand another domain's copies of ``self.norms`` in their places for a while."""
        own = self.norms

        def install(replacements: list[GroupedBatchNorm]) -> None:
            for (parent, name), norm in zip(self._norm_places, replacements, strict=True):
                setattr(parent, name, norm)
            self.norms = replacements

        install(norms)
        try:
            yield
        finally:
            install(own)

    def frozen(self) -> 'Encoder':
        """A faster copy, for inference only."""
        twin = copy.deepcopy(self).eval().requires_grad_(False)
        # Folding relies on each norm directly following its convolution, which holds for ResNets.
        if isinstance(twin.backbone, ResNet) and all(norm.act is None for norm in twin.norms):
            for part in twin.backbone_parts():
                fuse_conv_bn(part).requires_grad_(False)
        for module in twin.modules():
            if isinstance(module, WinogradConv2d):
                module.frozen = True
        return twin

    @torch.no_grad()
    def extract(
        self,
        pixels_at: Callable[[np.ndarray], Tensor],
        count: int,
        keep: Callable[[Embedding], Tensor] = lambda embedding: embedding.unit,
    ) -> np.ndarray:
        """Features of ``count`` uint8 images. Call it on a :meth:`frozen` encoder."""

        def embed(block: slice) -> np.ndarray:
            images = self.to_float(pixels_at(np.arange(block.start, block.stop)))
            return keep(self(self.normalise(images))).cpu().numpy()

        # A CPU is fastest when a batch's feature maps stay in its cache.
        pixels_per_batch = 2**23 if self.device.type == 'cuda' else 2**19
        batch_size = max(1, pixels_per_batch // (self.input_size[0] * self.input_size[1]))
        features = map_blocks(embed, count, batch_size, 'Extracting features')
        return np.concatenate(features) if features else np.empty((0, self.dim), np.float32)

    def extract_by_modality(
        self,
        pixels_at: Callable[[np.ndarray], Tensor],
        count: int,
        modalities: Sequence[str | None] | np.ndarray | None,
        *keep: Any,
    ) -> np.ndarray:
        """:meth:`extract`, given each image's modality where that is known."""
        if not self.needs_modality or modalities is None or not count:
            return self.extract(pixels_at, count, *keep)
        names = np.asarray(modalities)
        groups = {it: np.flatnonzero(names == it) for it in dict.fromkeys(names.tolist())}

        def embed(modality: str, rows: np.ndarray) -> np.ndarray:
            encoder = self.for_modality(modality)
            return encoder.extract(lambda at: pixels_at(rows[at]), len(rows), *keep)

        features = np.concatenate([embed(*group) for group in groups.items()])
        return features[np.concatenate(list(groups.values())).argsort()]
