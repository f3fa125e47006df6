"""The report's plots and thumbnails, each as a data URI."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image
from sklearn.manifold import TSNE

BLUE, ORANGE, GREY = '#1f6fb2', '#d9730d', '#9aa3ab'
_CURVES = {'loss': 'Loss', 'clusters': 'Clusters', 'outlier_share': 'Images in no cluster'}


def thumbnail(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, 'jpeg', quality=88)
    return _uri('jpeg', buffer)


def training_curves(epochs: Sequence[Mapping[str, float]]) -> str:
    keys = dict.fromkeys(key for epoch in epochs for key in epoch)
    lines = {name: [it for it in keys if it.rpartition('/')[2] == name] for name in _CURVES}
    lines = {name: found for name, found in lines.items() if found}
    figure = Figure((10, 2.6), layout='constrained')
    for name, axes in zip(lines, figure.subplots(1, len(lines), squeeze=False)[0], strict=True):
        for key in lines[name]:
            points = np.array([(it['epoch'], it[key]) for it in epochs if key in it])
            axes.plot(*points.T, marker='.', label=key.partition('/')[0])
        axes.set(title=_CURVES[name], xlabel='Epoch', ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if name == 'outlier_share':
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        if len(lines[name]) > 1:
            axes.legend(frameon=False)
    return _png(figure)


def cluster_sizes(labels: np.ndarray) -> str:
    figure = Figure((4.9, 3.6), layout='constrained')
    sizes = np.sort(np.bincount(labels[labels >= 0]))[::-1]
    axes = figure.subplots()
    axes.stairs(sizes, np.arange(len(sizes) + 1), fill=True, color=BLUE)
    axes.set(title='Cluster sizes', xlabel='Clusters, largest first', ylabel='Images')
    return _png(figure)


def embedding_plot(features: np.ndarray, labels: np.ndarray) -> str:
    figure = Figure((4.9, 3.6), layout='constrained')
    # Without the noise, identical features would leave t-SNE nothing to scale by.
    features = features + np.random.default_rng(0).normal(0, 1e-5, features.shape)
    points = TSNE(
        perplexity=min(20, len(features) / 3), max_iter=400, random_state=0
    ).fit_transform(features)
    x, y = points.T
    axes, inliers = figure.subplots(), labels >= 0
    colours = np.unique(labels[inliers], return_inverse=True)[1] % 10
    axes.scatter(x[~inliers], y[~inliers], s=8, color='black', marker='x', linewidths=0.5)
    axes.scatter(x[inliers], y[inliers], s=8, c=colours, cmap='tab10', vmin=0, vmax=9)
    axes.set(title='A sample in 2-D (t-SNE); crosses join no cluster', xticks=[], yticks=[])
    return _png(figure)


def similarity_spread(groups: Mapping[str, np.ndarray], threshold: float | None) -> str:
    """Histograms of the pairs that should differ, and then of those that should match."""
    figure = Figure((10, 2.8), layout='constrained')
    axes = figure.subplots()
    edges = np.linspace(min(-0.2, *(it.min(initial=0) for it in groups.values())), 1, 81)
    for (name, values), colour in zip(groups.items(), (GREY, BLUE), strict=True):
        shares = np.histogram(values.clip(max=1), edges)[0] / max(len(values), 1)
        axes.stairs(shares, edges, fill=True, alpha=0.7, color=colour, label=name)
    if threshold is not None:
        axes.axvline(threshold, color=ORANGE, label=f'Threshold {threshold:.4f}')
    axes.set(xlabel='Cosine similarity', ylabel='Share of pairs')
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    return _png(figure)


def _png(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[['top', 'right']].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format='png', dpi=130, metadata={'Software': None})
    return _uri('png', buffer)


def _uri(kind: str, buffer: io.BytesIO) -> str:
    return f'data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}'
