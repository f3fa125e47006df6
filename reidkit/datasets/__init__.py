"""Datasets, the decode-once image store, samplers and batch transforms."""

from reidkit.datasets import benchmarks
from reidkit.datasets.base import ImageSet, ReIDDataset, TestSet, Trial
from reidkit.datasets.folder import ImageFolder, Layout
from reidkit.datasets.held_out import HeldOut
from reidkit.datasets.loading import ImageLoader
from reidkit.datasets.samplers import CameraAwareSampler, PKSampler
from reidkit.datasets.store import ImageStore
from reidkit.datasets.synthetic import SyntheticPeople
from reidkit.datasets.transforms import Augmentation, BatchRandom

__all__ = [
    'Augmentation',
    'BatchRandom',
    'CameraAwareSampler',
    'HeldOut',
    'ImageFolder',
    'ImageLoader',
    'ImageSet',
    'ImageStore',
    'Layout',
    'PKSampler',
    'ReIDDataset',
    'SyntheticPeople',
    'TestSet',
    'Trial',
    'benchmarks',
]
