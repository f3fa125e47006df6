"""Losses. Each is a module called with a batch's features or logits, and its labels."""

from reidkit.losses.contrastive import QueueContrastiveLoss
from reidkit.losses.cross_entropy import CrossEntropyLoss, SoftCrossEntropyLoss
from reidkit.losses.cross_modal import CrossModalLoss
from reidkit.losses.proxy import InterCameraProxyLoss
from reidkit.losses.triplet import SoftTripletLoss, TripletLoss

__all__ = [
    'CrossEntropyLoss',
    'CrossModalLoss',
    'InterCameraProxyLoss',
    'QueueContrastiveLoss',
    'SoftCrossEntropyLoss',
    'SoftTripletLoss',
    'TripletLoss',
]
