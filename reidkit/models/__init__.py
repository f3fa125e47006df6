"""Encoders, their layers and files, and the models that train them."""

from reidkit.models.ccl import CCLModel
from reidkit.models.cross_modal import CrossModalModel
from reidkit.models.encoder import Encoder
from reidkit.models.mean_teacher import MeanTeacherModel
from reidkit.models.reid_model import ReIDModel
from reidkit.models.spcl import SpCLModel
from reidkit.models.two_stem import TwoStemEncoder

__all__ = [
    'CCLModel',
    'CrossModalModel',
    'Encoder',
    'MeanTeacherModel',
    'ReIDModel',
    'SpCLModel',
    'TwoStemEncoder',
]
