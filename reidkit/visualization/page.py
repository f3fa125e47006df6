"""One self-contained HTML page about a model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jinja2
import numpy as np

from reidkit.datasets import ImageLoader, ImageSet, Trial
from reidkit.evaluation import health
from reidkit.visualization import figures

_SHOWN_CLUSTERS, _PLOTTED_CLUSTERS, _QUERIES, _IN_A_ROW = 8, 30, 6, 12
_THUMBNAIL_HEIGHT = 96


@dataclass
class Labelled:
    """A test's images with their features, its first trial, and the scores by model name."""

    name: str
    images: ImageSet
    features: np.ndarray
    trial: Trial
    scores: Mapping[str, Mapping[str, float]]
    false_match_rate: float
    trained_on: int = 0  # how many of the images

    @cached_property
    def similarities(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of one identity, and those of two."""
        ids, cameras = np.asarray(self.images.ids), self.images.cameras
        return health.labelled_similarities(self.features, ids, cameras, self.trial)

    def threshold(self, rate: float) -> health.Threshold | None:
        return health.threshold_at(rate, *self.similarities)

    def summary(self) -> str:
        scores = ', '.join(f'{name.lower()} {it["mAP"]:.1f}' for name, it in self.scores.items())
        sentences = [f'mAP on {self.name}: {scores}.']
        if found := self.threshold(self.false_match_rate):
            sentences.append(
                f'A threshold of {found.similarity:.4f} passes {100 * found.false_match_rate:g}% '
                f'of the false pairs, and {found.true_match_rate:.0%} of the true.'
            )
        return ' '.join(sentences)

    def problems(self) -> Iterator[str]:
        *before, after = (it['mAP'] for it in self.scores.values())
        if before and after <= before[0]:
            yield f'Training did not help: mAP went from {before[0]:.1f} to {after:.1f}.'
        if self.trained_on:
            yield (
                f'{self.trained_on:,} of the {len(self.images):,} test images were trained on, so '
                'expect lower scores, and more false matches, on new images.'
            )


def render_report(
    title: str,
    images: ImageSet,
    features: np.ndarray,
    labels: np.ndarray,
    epochs: Sequence[Mapping[str, float]],
    input_size: tuple[int, int],
    test: Labelled | None = None,
    sampled: bool = False,
) -> tuple[str, list[str]]:
    """The page for clustered ``images`` and an optional ``test``, and the problems it names."""
    width = round(_THUMBNAIL_HEIGHT * input_size[1] / input_size[0])
    loader = ImageLoader((_THUMBNAIL_HEIGHT, width))
    problems = health.problems(features, labels, images.cameras, sampled)
    plotted = _sample_for_plot(labels)
    sections = _with_labels(test) if test else _without_labels(images, features, labels)
    problems += test.problems() if test else ()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader('reidkit.visualization', '.'),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters['thumbnail'] = lambda path: figures.thumbnail(loader(path))
    templates.filters['file_name'] = os.path.basename
    page = templates.get_template('report.html').render(
        title=title,
        problems=problems,
        counts=images.counts(),
        clusters=labels.max() + 1,
        outlier_share=(labels < 0).mean(),
        curves=epochs and figures.training_curves(epochs),
        sizes=figures.cluster_sizes(labels),
        embedding=figures.embedding_plot(features[plotted], labels[plotted]),
        sheets=_contact_sheets(images, labels),
        test=test,
        sampled=sampled,
        one_camera_share=health.one_camera_share(labels, images.cameras),
        **sections,
    )
    return page, problems


def _with_labels(test: Labelled) -> dict[str, Any]:
    same, different = test.similarities
    rates = sorted({0.01, 0.001, 0.0001, test.false_match_rate}, reverse=True)
    thresholds = {rate: test.threshold(rate) for rate in rates}
    chosen = thresholds[test.false_match_rate]
    groups = {'Different identities': different, 'Same identity': same}
    return dict(
        spread=figures.similarity_spread(groups, chosen and chosen.similarity),
        thresholds=thresholds,
        searches=_searches(test.images, test.features, test.trial),
    )


def _without_labels(images: ImageSet, features: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    rows = np.flatnonzero(np.isin(labels, health.spread_over(labels.max() + 1, 200)))
    together, _ = health.labelled_similarities(features, labels, None, (rows, rows))
    groups = {'Random pairs': health.random_pair_similarities(features), 'Same cluster': together}
    everything = np.arange(len(images))
    return dict(
        spread=figures.similarity_spread(groups, None),
        searches=_searches(ImageSet(images.paths), features, Trial(everything, everything)),
    )


def _searches(images: ImageSet, features: np.ndarray, trial: Trial) -> list[dict[str, Any]]:
    """Some queries' best matches, less those that the scores leave out."""
    searches = []
    for query in trial.query[health.spread_over(len(trial.query), _QUERIES)]:
        gallery = trial.gallery[trial.gallery != query]
        if images.ids is not None and images.cameras is not None:
            same_view = images.cameras[gallery] == images.cameras[query]
            gallery = gallery[~(same_view & (images.ids[gallery] == images.ids[query]))]
        similarities = (features @ features[query])[gallery]
        matches = [
            dict(
                path=images.paths[gallery[at]],
                similarity=similarities[at],
                right=None if images.ids is None else images.ids[gallery[at]] == images.ids[query],
            )
            for at in np.argsort(-similarities)[: _IN_A_ROW - 1]
        ]
        searches.append(dict(query=images.paths[query], matches=matches))
    return searches


def _contact_sheets(images: ImageSet, labels: np.ndarray) -> list[dict[str, Any]]:
    """Clusters from the largest to the smallest, evenly spaced."""
    by_size = np.argsort(-np.bincount(labels[labels >= 0]), kind='stable')
    places = np.linspace(0, len(by_size) - 1, min(len(by_size), _SHOWN_CLUSTERS)).astype(int)
    sheets = []
    for label in by_size[places]:
        members = images.select(np.flatnonzero(labels == label))
        shown = members.select(health.spread_over(len(members), _IN_A_ROW))
        sheets.append(dict(members.counts(), paths=shown.paths))
    return sheets


def _sample_for_plot(labels: np.ndarray) -> np.ndarray:
    """Some whole clusters, and the same share of the outliers."""
    chosen = health.spread_over(labels.max() + 1, _PLOTTED_CLUSTERS)
    outliers = np.flatnonzero(labels < 0)
    share = (len(chosen) + 1) / (labels.max() + 2)
    outliers = outliers[health.spread_over(len(outliers), round(share * len(outliers)))]
    rows = np.r_[np.flatnonzero(np.isin(labels, chosen)), outliers]
    return rows[health.spread_over(len(rows), 800)]
