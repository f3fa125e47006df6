"""Layers that encoders and models are assembled from."""

from reidkit.models.layers.classifier import Classifier
from reidkit.models.layers.fourier import FourierHead
from reidkit.models.layers.fusion import DomainFusion
from reidkit.models.layers.gather import gather_batch
from reidkit.models.layers.grouped_norm import GroupedBatchNorm
from reidkit.models.layers.pooling import POOLINGS, pool_stripes
from reidkit.models.layers.style_mixing import mixing_styles
from reidkit.models.layers.winograd import WinogradConv2d

__all__ = [
    'POOLINGS',
    'Classifier',
    'DomainFusion',
    'FourierHead',
    'GroupedBatchNorm',
    'WinogradConv2d',
    'gather_batch',
    'mixing_styles',
    'pool_stripes',
]
