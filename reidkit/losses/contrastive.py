"""CCL's cluster-wise contrastive loss."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reidkit.errors import require_positive
from reidkit.registry import LOSSES


@LOSSES.register_module()
class QueueContrastiveLoss(nn.Module):
    """Each other key of the anchor's cluster, in turn, against the queued keys of other clusters.

    The three switches are the paper's ablations.

    Args:
        temperature: Divides the similarities.
        instance_pairs: Ignore the clusters: the positive is the anchor's own key.
        batch_negatives: Take the negatives from the batch instead of the queue.
        mask_same_label: Leave the anchor's cluster out of the negatives.
    """

    min_instances = 2

    def __init__(
        self,
        temperature: float = 0.07,
        instance_pairs: bool = False,
        batch_negatives: bool = False,
        mask_same_label: bool = True,
    ) -> None:
        super().__init__()
        require_positive(self, temperature=temperature)
        self.temperature, self.instance_pairs = temperature, instance_pairs
        self.batch_negatives, self.mask_same_label = batch_negatives, mask_same_label

    def forward(
        self, anchors: Tensor, keys: Tensor, queue: tuple[Tensor, Tensor], labels: Tensor
    ) -> Tensor:
        """``queue`` is what :class:`~reidkit.memories.QueueMemory` returns for ``anchors``."""
        to_keys = anchors @ keys.T
        own = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        positive = own if self.instance_pairs else (labels[:, None] == labels) & ~own

        to_negatives, negative_labels = (to_keys, labels) if self.batch_negatives else queue
        masked = labels[:, None] == negative_labels
        masked &= self.mask_same_label and not self.instance_pairs
        if self.batch_negatives:
            masked |= own
        # A finite floor, also as an extra column, gives an anchor with no negative 0 and not NaN.
        logits = F.pad(
            (to_negatives / self.temperature).masked_fill(masked, -1e4), (0, 1), value=-1e4
        )
        pair_losses = F.softplus(logits.logsumexp(1, keepdim=True) - to_keys / self.temperature)
        return ((pair_losses * positive).sum(1) / positive.sum(1).clamp(min=1)).mean()
