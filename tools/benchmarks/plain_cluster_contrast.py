"""One Cluster Contrast epoch, the way the field's scripts run it.

That is: float32, an image decoded and augmented each time it is used, a dense Jaccard matrix, and
a memory updated in a Python loop. Only the choice of a batch's indices is shared with reidkit.
"""

from collections.abc import Callable

import faiss
import numpy as np
import timm
import torch
import torch.nn.functional as F
from mmengine.config import Config
from PIL import Image
from sklearn.cluster import DBSCAN
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms as T

from reidkit.engine import Stream
from reidkit.engine.epoch_log import EpochLog

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALISE = [T.ToTensor(), T.Normalize(MEAN, STD)]


class Files(Dataset):
    def __init__(self, paths: list[str], steps: list[Callable]) -> None:
        self.paths, self.transform = paths, T.Compose(steps)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.transform(Image.open(self.paths[index]).convert('RGB')), index


class Network(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.resnet = timm.create_model(backbone, pretrained=True, num_classes=0)
        for module in self.resnet.layer4.modules():
            if isinstance(module, nn.Conv2d):
                module.stride = (1, 1)
        self.exponent = nn.Parameter(torch.tensor(3.0))
        self.neck = nn.BatchNorm1d(self.resnet.num_features)

    def forward(self, images: Tensor) -> Tensor:
        powers = self.resnet.forward_features(images).clamp(min=1e-6).pow(self.exponent)
        return F.normalize(self.neck(powers.mean((2, 3)).pow(1 / self.exponent)))


def dense_jaccard(features: np.ndarray, k1: int, k2: int) -> np.ndarray:
    count = len(features)
    lists = faiss.knn(features, features, k1)[1]

    def reciprocal(image: int, length: int) -> np.ndarray:
        near = lists[image, :length]
        return near[(lists[near, :length] == image).any(1)]

    halves = [reciprocal(image, round(k1 / 2) + 1) for image in range(count)]
    weights = np.zeros((count, count), np.float32)
    for image in range(count):
        full = reciprocal(image, k1)
        agreeing = [
            halves[j] for j in full if 3 * np.isin(halves[j], full).sum() > 2 * len(halves[j])
        ]
        members = np.unique(np.concatenate([full, *agreeing]))
        kernel = np.exp(2 * features[members] @ features[image] - 2)
        weights[image, members] = kernel / kernel.sum()
    weights = np.stack([weights[near[:k2]].mean(0) for near in lists])

    holders = [np.flatnonzero(column) for column in weights.T]
    distances = np.zeros_like(weights)
    for row, shared in zip(weights, distances, strict=True):
        for column in np.flatnonzero(row):
            shared[holders[column]] += np.minimum(row[column], weights[holders[column], column])
        shared[:] = (1 - shared / (2 - shared)).clip(min=0)
    return distances


def resize(size: tuple[int, int]) -> list[Callable]:
    return [T.Resize(size, T.InterpolationMode.BICUBIC)]


@torch.no_grad()
def extract(
    network: nn.Module,
    paths: list[str],
    size: tuple[int, int],
    batch_size: int,
    device: torch.device,
    workers: int,
) -> Tensor:
    loader = DataLoader(Files(paths, resize(size) + NORMALISE), batch_size, num_workers=workers)
    return torch.cat([network.eval()(images.to(device)).cpu() for images, _ in loader])


def run_epoch(cfg: Config, stream: Stream, device: torch.device, workers: int) -> EpochLog:
    log, paths, size = EpochLog(), stream.images.paths, cfg.model.encoder.input_size
    clustering, memory = cfg.streams.target.clusterer, cfg.model.memory
    network = Network(cfg.model.encoder.backbone).to(device)

    with log.timed('extract'):
        features = extract(network, paths, size, stream.sampler.batch_size, device, workers)

    with log.timed('cluster'):
        distances = dense_jaccard(features.numpy(), clustering.k1, clustering.k2)
        dbscan = DBSCAN(clustering.eps, min_samples=clustering.min_samples, metric='precomputed')
        labels = dbscan.fit_predict(distances)
        centres = torch.stack([features[labels == k].mean(0) for k in range(labels.max() + 1)])
        centres = F.normalize(centres).to(device)
    log.scalars['target/clusters'] = len(centres)

    with log.timed('train'):
        network.train()
        settings = cfg.optim_wrapper.optimizer
        adam = torch.optim.Adam(
            network.parameters(), settings.lr, weight_decay=settings.weight_decay
        )
        shift = [
            T.RandomHorizontalFlip(),
            T.RandomCrop(size, cfg.streams.target.augment.crop.padding),
        ]
        erase = [T.RandomErasing(scale=(0.02, 0.4), value=MEAN)]
        rng = np.random.default_rng(0)
        batches = stream.sampler(labels, stream.cameras, cfg.train_cfg.iters_per_epoch, rng)
        files = Files(paths, resize(size) + shift + NORMALISE + erase)
        for images, indices in DataLoader(
            files, batch_sampler=batches.tolist(), num_workers=workers
        ):
            targets = torch.from_numpy(labels[indices]).to(device)
            outputs = network(images.to(device))
            loss = F.cross_entropy(outputs @ centres.T / memory.temperature, targets)
            adam.zero_grad()
            loss.backward()
            adam.step()
            for feature, label in zip(outputs.detach(), targets, strict=True):
                moved = memory.momentum * centres[label] + (1 - memory.momentum) * feature
                centres[label] = moved / moved.norm()
    return log
