"""Time clustering and scoring, each job in a process of its own.

A unit is the time of one full float32 NumPy product of the job's size, in the same process. Memory
is the peak beyond what the process held with its features loaded (Linux only).
"""

import argparse
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from features import Sample, stored, synthetic

import reidkit
from reidkit.clusterers import HierarchicalClusterer, JaccardDBSCAN
from reidkit.ops import count_close_pairs, greedy_matches, outliers_as_classes

_LARGEST_PRODUCT = 2**28  # entries; a larger unit is scaled up from its first rows


def clustering(clusterer: Callable, sample: Sample, first: int) -> str:
    labels = clusterer(sample.features)
    return f'{labels.max() + 1:,} clusters'


def scoring(sample: Sample, first: int, rerank: bool = False) -> str:
    sides = [side for column in sample for side in (column[:first], column[first:])]
    return f'{reidkit.evaluate(*sides, rerank=rerank)["mAP"]:.1f} mAP'


def aggregation(sample: Sample, first: int) -> str:
    labels = [np.unique(it, return_inverse=True)[1] for it in np.split(sample.ids, [first])]
    tallies = count_close_pairs(np.split(sample.features, [first]), labels, 0.5)
    return f'{len(greedy_matches(*tallies)[0]):,} pairs'


def agreement(sample: Sample, first: int) -> str:
    from sklearn.metrics import adjusted_rand_score

    exact, rough = (JaccardDBSCAN(backend=it)(sample.features) for it in ('exact', 'approximate'))
    index = adjusted_rand_score(outliers_as_classes(exact), outliers_as_classes(rough))
    return f'adjusted Rand index {index:.3f} with {exact.max() + 1:,} exact clusters'


class Job(NamedTuple):
    work: Callable[[Sample, int], str]
    images: int
    dim: int = 2048
    first: int = 0  # how many of the images are queries, or visible
    across: bool = False  # the unit is those against the rest, and not all against all


labelling = partial(clustering, JaccardDBSCAN())
merging = partial(clustering, HierarchicalClusterer())
reranking = partial(scoring, rerank=True)
USUAL_JOBS = {
    'labels': Job(labelling, 12_936),
    'labels_32k': Job(labelling, 32_000),
    'scores': Job(scoring, 19_281, first=3_368, across=True),
    'rerank': Job(reranking, 19_281, first=3_368),
    'hct': Job(merging, 12_936),
    'aggregation': Job(aggregation, 34_167, first=22_258, across=True),
}
JOBS = USUAL_JOBS | {
    'hct_msmt': Job(merging, 32_621),
    'rerank_msmt': Job(reranking, 93_820, first=11_659),
    'labels_400k': Job(labelling, 400_000, 256),
    'labels_1m': Job(partial(clustering, JaccardDBSCAN(backend='approximate')), 1_000_000, 512),
    'agreement_100k': Job(agreement, 100_000, 512),
}


def gigabytes(field: str) -> float:
    return int(re.search(rf'{field}:\s+(\d+)', Path('/proc/self/status').read_text())[1]) * 1024e-9


def unit_seconds(job: Job, features: np.ndarray) -> float:
    rows, columns = np.split(features, [job.first]) if job.across else (features, features)
    # A copy, because NumPy halves the product of a matrix with itself.
    timed = rows[: _LARGEST_PRODUCT // len(columns)].copy()
    start = time.perf_counter()
    timed @ columns.T
    return (time.perf_counter() - start) * len(rows) / len(timed)


def measure(name: str, file: Path | None) -> str:
    job = JOBS[name]
    sample = stored(file, job.images) if file else synthetic(job.images, job.dim)
    if sample is None:
        return f'{name}: the file has too few features'
    job.work(synthetic(600, 64), 100)  # compiles the kernels, or loads them

    Path('/proc/self/clear_refs').write_text('5')  # forgets the peak so far
    held, start = gigabytes('VmRSS'), time.perf_counter()
    answer = job.work(sample, job.first)
    seconds, peak = time.perf_counter() - start, gigabytes('VmHWM')
    units = seconds / unit_seconds(job, sample.features)
    return (
        f'{name} {sample.features.shape}: {seconds:.1f} s, {units:.2f} units, '
        f'{peak - held:.2f} GB more ({peak:.2f} in all), {answer}'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'jobs', nargs='*', help=f'any of {", ".join(JOBS)}; by default the quick ones'
    )
    parser.add_argument('--features', type=Path, help='real ones, from features.py')
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f'there is no job {", ".join(unknown)}')
    for name in args.jobs or USUAL_JOBS:
        with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
            print(pool.submit(measure, name, args.features).result(), flush=True)


if __name__ == '__main__':
    main()
