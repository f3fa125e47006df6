"""Array algorithms. Nothing here imports mmengine or the rest of reidkit."""

from .backgrounds import describe_backgrounds, group_backgrounds
from .blocks import map_blocks, progress, share_blocks
from .cameras import CameraAware, centred_by_camera
from .checks import InputError, require_count, require_number
from .dbscan import dbscan, outliers_as_classes
from .features import Features, cosine_distances, on_device, on_one_device, to_numpy, unit_rows
from .jaccard import Pairs, close_pairs, jaccard_codes, jaccard_pairs
from .linkage import MAX_LINKAGE_IMAGES, average_linkage, merge_clusters, require_linkage_fits
from .matching import count_close_pairs, greedy_matches, progressive_matches
from .neighbours import BACKENDS, is_approximate, nearest_neighbours, require_backend
from .radius import NEAR, RADII, best_radius
from .ranking import QueryScores, score_queries
from .reranking import Reranking

__all__ = [
    'BACKENDS',
    'MAX_LINKAGE_IMAGES',
    'NEAR',
    'RADII',
    'CameraAware',
    'Features',
    'InputError',
    'Pairs',
    'QueryScores',
    'Reranking',
    'average_linkage',
    'best_radius',
    'centred_by_camera',
    'close_pairs',
    'cosine_distances',
    'count_close_pairs',
    'dbscan',
    'describe_backgrounds',
    'greedy_matches',
    'group_backgrounds',
    'is_approximate',
    'jaccard_codes',
    'jaccard_pairs',
    'map_blocks',
    'merge_clusters',
    'nearest_neighbours',
    'on_device',
    'on_one_device',
    'outliers_as_classes',
    'progress',
    'progressive_matches',
    'require_backend',
    'require_count',
    'require_linkage_fits',
    'require_number',
    'score_queries',
    'share_blocks',
    'to_numpy',
    'unit_rows',
]
