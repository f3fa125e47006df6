"""Signs that a model has failed, and the similarity from which two images count as the same."""

from typing import NamedTuple

import numpy as np

from reidkit.errors import ReidkitError

_MOST_A_SIDE = 4000  # images, so at most 16 million pairs
_LEAST_FALSE_MATCHES = 10


class Threshold(NamedTuple):
    """Calling pairs above ``similarity`` the same makes these shares of errors and of finds."""

    false_match_rate: float
    similarity: float
    true_match_rate: float


def spread_over(count: int, most: int) -> np.ndarray:
    """Up to ``most`` places in ``range(count)``, in order, and the same at every call."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def random_pair_similarities(features: np.ndarray) -> np.ndarray:
    some = features[spread_over(len(features), 1000)]
    return (some @ some.T)[np.triu_indices(len(some), 1)]


def labelled_similarities(
    features: np.ndarray, ids: np.ndarray, cameras: np.ndarray | None, sides: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The cosines of the pairs of one identity that a test counts, and of those of two."""
    query, gallery = (side[spread_over(len(side), _MOST_A_SIDE)] for side in sides)
    similarities = features[query] @ features[gallery].T
    ids = np.unique(ids, return_inverse=True)[1]
    views = np.arange(len(ids)) if cameras is None else np.unique(cameras, return_inverse=True)[1]
    same = ids[query, None] == ids[gallery]
    return similarities[same & (views[query, None] != views[gallery])], similarities[~same]


def require_rate(false_match_rate: float) -> None:
    if not 0 < false_match_rate < 1:
        raise ReidkitError(f'A false-match rate lies between 0 and 1, unlike {false_match_rate}.')


def threshold_at(rate: float, same: np.ndarray, different: np.ndarray) -> Threshold | None:
    """None if the pairs are too few to show so low a false-match ``rate``."""
    if rate * len(different) < _LEAST_FALSE_MATCHES or not len(same):
        return None
    similarity = float(np.quantile(different, 1 - rate, method='higher'))
    return Threshold(rate, similarity, float((same > similarity).mean()))


def one_camera_share(labels: np.ndarray, cameras: np.ndarray | None) -> float | None:
    """The share of clustered images whose cluster is at least nine tenths from one camera."""
    if cameras is None or len(set(cameras)) < 2:
        return None
    inliers = labels >= 0
    numbers = np.unique(cameras, return_inverse=True)[1]
    pairs, counts = np.unique(np.c_[labels, numbers][inliers], axis=0, return_counts=True)
    sizes = np.bincount(labels[inliers])[pairs[:, 0]]
    return float(sizes[counts >= 0.9 * sizes].sum() / max(inliers.sum(), 1))


def problems(
    features: np.ndarray, labels: np.ndarray, cameras: np.ndarray | None, sampled: bool = False
) -> list[str]:
    """What is wrong with a model, in plain sentences, going by its clusters of some images."""
    found = []
    usual = np.median(random_pair_similarities(features))
    some = features[spread_over(len(features), 1000)]
    variances = np.linalg.svd(some - some.mean(0), compute_uv=False) ** 2
    if usual > 0.95:
        found.append(
            f'The model has collapsed: two random images have a similarity of {usual:.3f}, so '
            'everything looks the same to it.'
        )
    elif variances[:2].sum() > 0.9 * variances.sum():
        found.append(
            'The model has collapsed: its features vary in one or two directions only, which '
            'cannot tell many identities apart.'
        )
    largest = np.bincount(labels[labels >= 0]).max(initial=0) / len(labels)
    if largest > 0.5:
        found.append(f'One cluster holds {largest:.0%} of the images, so identities have merged.')
    if (outliers := (labels < 0).mean()) > 0.5 and not sampled:  # sampling thins every identity
        found.append(
            f'{outliers:.0%} of the images join no cluster. Either most identities have fewer than '
            'four images, or the model needs longer training.'
        )
    if (share := one_camera_share(labels, cameras) or 0) > 0.7:
        found.append(
            f'The clusters merely follow the cameras: {share:.0%} of the clustered images are in '
            'a cluster from one camera. Unless few identities pass two cameras, the model will '
            'miss matches between them.'
        )
    return found
