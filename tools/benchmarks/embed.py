"""Time `Embedder` on Market-1501's JPEG files against a plain float32 loop, with ResNet-50."""

import argparse
import time

import numpy as np
import torch
from plain_cluster_contrast import Network, extract

from reidkit import Embedder
from reidkit.datasets.benchmarks import Market1501
from reidkit.engine.provenance import environment
from reidkit.models import Encoder

BACKBONE, SIZE = 'resnet50.tv_in1k', (256, 128)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data-root', default='data')
    parser.add_argument('--images', type=int, default=256)
    args = parser.parse_args()
    paths = Market1501(args.data_root).train_set().paths[: args.images]
    network = Network(BACKBONE)
    embedder = Embedder(Encoder(BACKBONE, input_size=SIZE, last_stride=1, pooling='gem'))
    print(environment(embedder.encoder))

    def plain(files: list[str]) -> np.ndarray:
        return extract(network, files, SIZE, 64, torch.device('cpu'), workers=0).numpy()

    for count in (1, len(paths)):
        features, seconds = [], []
        for embed in (plain, embedder):
            embed(paths[: min(count, 16)])
            start = time.perf_counter()
            features.append(embed(paths[:count]))
            seconds.append(time.perf_counter() - start)
        print(
            f'{count} image(s): plain {1e3 * seconds[0] / count:.1f} ms each, reidkit '
            f'{1e3 * seconds[1] / count:.1f} ms, {seconds[0] / seconds[1]:.2f} times as fast; '
            f'least cosine {(features[0] * features[1]).sum(1).min():.6f}'
        )


if __name__ == '__main__':
    main()
