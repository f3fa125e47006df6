"""Runner hooks that methods are composed from."""

from reidkit.hooks.cross_modal import CrossModalAggregationHook, ProgressiveMatchingHook
from reidkit.hooks.domain_weight import ProgressiveDomainWeightHook
from reidkit.hooks.momentum_encoder import MomentumEncoderHook
from reidkit.hooks.norm_statistics import NormStatisticsHook
from reidkit.hooks.refresh import PseudoLabelRefreshHook

__all__ = [
    'CrossModalAggregationHook',
    'MomentumEncoderHook',
    'NormStatisticsHook',
    'ProgressiveDomainWeightHook',
    'ProgressiveMatchingHook',
    'PseudoLabelRefreshHook',
]
