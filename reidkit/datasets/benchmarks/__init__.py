"""The public benchmarks, read in the layouts in which their makers publish them."""

from reidkit.datasets.benchmarks.benchmark import Benchmark, Counts
from reidkit.datasets.benchmarks.infrared import LLCM, SYSUMM01, RegDB
from reidkit.datasets.benchmarks.people import (
    CUHK01,
    CUHK03NP,
    MSMT17,
    DukeMTMCreID,
    Market1501,
    PersonX,
)
from reidkit.datasets.benchmarks.vehicles import VehicleID, VehicleX, VeRi776

__all__ = [
    'CUHK01',
    'CUHK03NP',
    'LLCM',
    'MSMT17',
    'SYSUMM01',
    'Benchmark',
    'Counts',
    'DukeMTMCreID',
    'Market1501',
    'PersonX',
    'RegDB',
    'VeRi776',
    'VehicleID',
    'VehicleX',
]
