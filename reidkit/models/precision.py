"""Which floating-point type the backbone computes in."""

import functools

import torch

from reidkit.errors import require_choice

_NAMES = ('auto', 'float32', 'bfloat16')


@functools.cache
def backbone_dtype(precision: str, device: torch.device) -> torch.dtype:
    """'auto' is bfloat16 where the device has it natively: emulated, it is slower than float32."""
    require_choice('precision', precision, _NAMES)
    if precision != 'auto':
        return getattr(torch, precision)
    if device.type == 'cuda':
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == 'cpu' and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
