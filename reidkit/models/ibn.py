"""IBN-a ResNets (Pan et al., ECCV 2018), added to timm's models."""

from typing import Any

import torch
from timm.models import ResNet, build_model_with_cfg, generate_default_cfgs, register_model
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

# timm looks this name up when a model registers.
default_cfgs = generate_default_cfgs(
    {
        name: dict(first_conv='conv1', classifier='fc')
        for name in ('resnet18_ibn_a', 'resnet50_ibn_a')
    }
)


class InstanceBatchNorm(nn.Module):
    """Instance norm for the first half of the channels, and batch norm for the rest."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # The published weights have these names.
        self.IN = nn.InstanceNorm2d(channels // 2, affine=True)
        self.BN = nn.BatchNorm2d(channels // 2)

    def forward(self, inputs: Tensor) -> Tensor:
        first, second = inputs.chunk(2, 1)
        return torch.cat([self.IN(first), self.BN(second)], 1)


class IBNResNet(ResNet):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for stage in ('layer1', 'layer2', 'layer3'):
            for block in getattr(self, stage):
                block.bn1 = InstanceBatchNorm(block.bn1.num_features)


@register_model
def resnet18_ibn_a(pretrained: bool = False, **settings: Any) -> IBNResNet:
    shape: dict[str, Any] = dict(block=BasicBlock, layers=(2, 2, 2, 2))
    return build_model_with_cfg(IBNResNet, 'resnet18_ibn_a', pretrained, **shape, **settings)


@register_model
def resnet50_ibn_a(pretrained: bool = False, **settings: Any) -> IBNResNet:
    shape: dict[str, Any] = dict(block=Bottleneck, layers=(3, 4, 6, 3))
    return build_model_with_cfg(IBNResNet, 'resnet50_ibn_a', pretrained, **shape, **settings)
