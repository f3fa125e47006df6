"""The inter-camera proxy loss (Wang et al., AAAI 2021), as PPLR uses it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from reidkit.errors import ReidkitError, require_positive, require_whole
from reidkit.registry import LOSSES
from reidkit.structures import LabelRecord


@LOSSES.register_module()
class InterCameraProxyLoss(nn.Module):
    """Pulls a feature to its cluster as the other cameras see it. Use on=('unit', 'cameras').

    A proxy is the mean feature of one cluster on one camera, and is fixed for the epoch.

    Args:
        temperature: Divides the similarities.
        negatives: How many of the most similar proxies of other clusters are pushed away.
    """

    reads_records = True
    proxies: Tensor
    labels: Tensor
    cameras: Tensor

    def __init__(self, temperature: float = 0.07, negatives: int = 50) -> None:
        super().__init__()
        require_positive(self, temperature=temperature)
        require_whole(self, 1, negatives=negatives)
        self.temperature, self.negatives = temperature, negatives
        for name in ('proxies', 'labels', 'cameras'):
            self.register_buffer(name, torch.empty(0), persistent=False)

    def rebuild(self, record: LabelRecord) -> None:
        if record.cameras is None or not record.cameras.any():
            raise ReidkitError(
                'InterCameraProxyLoss needs images from two cameras or more. Switch the loss off '
                'with None.'
            )
        count = record.cameras.max() + 1
        inliers, proxy_of = record.labels >= 0, np.full(len(record.labels), -1)
        keys, proxy_of[inliers] = np.unique(
            (record.labels * count + record.cameras)[inliers], return_inverse=True
        )
        arrays = replace(record, labels=proxy_of).class_centres(), *np.divmod(keys, count)
        self.proxies, self.labels, self.cameras = (
            torch.from_numpy(it).to(self.proxies.device) for it in arrays
        )

    def forward(self, features: Tensor, cameras: Tensor, labels: Tensor) -> Tensor:
        logits = features @ self.proxies.T / self.temperature
        own = labels[:, None] == self.labels
        positive = own & (cameras[:, None] != self.cameras)
        # Unlike minus infinity, this leaves no NaN in the gradient of a row with nothing in it.
        absent = torch.finfo(logits.dtype).min
        hardest = logits.masked_fill(own, absent).topk(min(self.negatives, len(self.proxies)))[0]
        total = torch.cat([logits.masked_fill(~positive, absent), hardest], 1).logsumexp(1, True)
        losses = torch.where(positive, total - logits, 0)
        return (losses.sum(1) / positive.sum(1).clamp(min=1)).mean()
