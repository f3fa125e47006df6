"""Time `reidkit embed` on many files, and a search of its gallery, with one model."""

import argparse
import itertools
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import reidkit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('folder', help='its images are linked to again and again')
    parser.add_argument('--files', type=int, nargs='+', default=[10_000, 100_000])
    args = parser.parse_args()
    paths = [Path(path).absolute() for path in reidkit.Layout().read(args.folder).paths]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, 'gallery.npz')
        for count in sorted(args.files):  # the children's peak only ever rises
            (links := Path(scratch, str(count))).mkdir()
            for number, path in zip(range(count), itertools.cycle(paths)):
                (links / f'{number}{path.suffix}').symlink_to(path)
            start = time.perf_counter()
            command = [sys.executable, '-m', 'reidkit', 'embed', args.model, links, '-o', output]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
            beyond = (peak - output.stat().st_size) / 1e9
            print(f'{count:,} files: {seconds:.0f} s, {beyond:.2f} GB beyond the output')
        gallery = reidkit.Gallery.load(output, reidkit.Embedder.load(args.model))
    times = timeit.repeat(partial(gallery.search, paths[0]), number=1, repeat=21)
    median = 1e3 * statistics.median(times)
    print(f'A query among {gallery.features.shape}, with its embedding: {median:.0f} ms')


if __name__ == '__main__':
    main()
