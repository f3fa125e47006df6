"""A faster 3x3 convolution for CPUs without bfloat16, where torch has only the direct algorithm."""

import torch
from torch import Tensor, nn

from reidkit.ops.winograd import kernel_points, winograd_conv

# Below these the transforms cost more than they save, and on more threads memory limits them.
_MIN_CHANNELS = 64
_MIN_TILES = 16
_MAX_THREADS = 4


class WinogradConv2d(nn.Conv2d):
    """Takes over a plain 3x3 convolution. Other devices and precisions run it unchanged."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv.in_channels, conv.out_channels, 3, padding=1, device='meta')
        self.weight, self.bias = conv.weight, conv.bias
        self.frozen = False  # a promise that the weights stay as they are
        self._frozen_points: Tensor | None = None

    @staticmethod
    def suits(module: nn.Module) -> bool:
        return (
            type(module) is nn.Conv2d
            and (module.kernel_size, module.padding) == ((3, 3), (1, 1))
            and module.stride == module.dilation == (1, 1)
            and (module.groups, module.padding_mode) == (1, 'zeros')
            and min(module.in_channels, module.out_channels) >= _MIN_CHANNELS
        )

    def forward(self, inputs: Tensor) -> Tensor:
        if not _pays_off(inputs):
            return super().forward(inputs)
        weight = self.weight.permute(0, 2, 3, 1)
        points = kernel_points(weight) if self._frozen_points is None else self._frozen_points
        if self.frozen:
            self._frozen_points = points
        outputs = winograd_conv(inputs.permute(0, 2, 3, 1), weight, points)
        return (outputs if self.bias is None else outputs.add_(self.bias)).permute(0, 3, 1, 2)


def _pays_off(inputs: Tensor) -> bool:
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False  # a graph cannot hold NumPy calls
    count, _, height, width = inputs.shape
    return (
        inputs.is_cpu
        and inputs.dtype == torch.float32
        and not torch.is_autocast_enabled('cpu')
        and count * (height // 4) * (width // 4) >= _MIN_TILES
        and torch.get_num_threads() <= _MAX_THREADS
    )
