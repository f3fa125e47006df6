"""The momentum update that memories share."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def move(rows: Tensor, keys: Tensor, features: Tensor, momentum: float) -> None:
    """Move ``rows[keys]`` towards ``features``, except where those are not finite."""
    old = rows[keys]
    new = F.normalize(torch.lerp(features, old, momentum))
    rows[keys] = torch.where(new.isfinite().all(1, keepdim=True), new, old)


def earlier_repeats(keys: Tensor) -> np.ndarray:
    """How often each key has come before."""
    host = keys.cpu().numpy()
    return np.tril(host[:, None] == host, -1).sum(1)


def move_in_turn(rows: Tensor, keys: Tensor, features: Tensor, momentum: float) -> None:
    """:func:`move`, sample by sample. With ``keys`` on the host, the device never waits."""
    # Order matters only within a row, so every row's n-th sample can go at once.
    turn = earlier_repeats(keys)
    order = torch.from_numpy(turn.argsort()).to(rows.device, non_blocking=True)
    keys = keys.to(rows.device, non_blocking=True)
    for samples in order.split(np.bincount(turn).tolist()):
        move(rows, keys[samples], features[samples], momentum)
