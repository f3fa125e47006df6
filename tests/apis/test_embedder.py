import numpy as np
import pytest
import torch
from PIL import Image
from runs import TINY_BACKBONE, tiny_encoder
from torch import nn

import reidkit
from reidkit.errors import ReidkitError
from reidkit.models import Encoder
from reidkit.models.saving import save_encoder
from reidkit.registry import MODELS

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 50, 20, 3), np.uint8)


@pytest.fixture
def embedder(tmp_path):
    save_encoder(tiny_encoder(pooling='gem', last_stride=1), tmp_path / 'model.safetensors')
    return reidkit.Embedder.load(tmp_path / 'model.safetensors', 'cpu', 'float32')


def test_paths_images_and_arrays_give_the_same_unit_features(embedder, tmp_path):
    images = [Image.fromarray(pixels) for pixels in PIXELS]
    paths = [tmp_path / f'é {index}.png' for index in range(3)]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    features = embedder(paths)
    assert (features.shape, features.dtype) == ((3, 16), np.float32)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, rtol=1e-5)
    for same in (images, PIXELS, map(str, paths)):
        np.testing.assert_array_equal(embedder(same), features)
    for single in (paths[1], images[1], PIXELS[1]):
        np.testing.assert_allclose(embedder(single), features[1:2], atol=1e-5)
    assert embedder([]).shape == (0, 16)


def test_one_array_is_one_image_or_an_error(embedder):
    grey = PIXELS[0, :, :, :1]
    for same in (grey, grey[:, :, 0], Image.fromarray(grey[:, :, 0]).convert('I')):
        np.testing.assert_array_equal(embedder(same), embedder(grey.repeat(3, 2)))
    for wrong in (grey.repeat(4, 2), PIXELS[0].transpose(2, 0, 1)):
        with pytest.raises(ReidkitError, match='shape'):
            embedder(wrong)


def test_a_subclass_keeps_its_own_layers_and_signatures(tmp_path):
    @MODELS.register_module(force=True)
    class WithHead(Encoder):
        def __init__(self, **settings):
            assert 'flip_average' not in settings
            super().__init__(**settings)
            self.head = nn.Sequential(nn.Conv2d(16, 16, 1), nn.ReLU(), nn.BatchNorm2d(16))
            self.head[2].bias.data -= 1

        def feature_maps(self, images):
            return self.head(super().feature_maps(images))

        def extract(self, pixels_at, count):
            return super().extract(pixels_at, count)

    live = WithHead(**TINY_BACKBONE, input_size=(50, 20), precision='float32').eval()
    save_encoder(live, tmp_path / 'model')
    features = reidkit.Embedder.load(tmp_path / 'model', 'cpu', 'float32')(PIXELS)
    expected = live.extract(lambda at: torch.from_numpy(PIXELS[at]), 3)
    np.testing.assert_allclose(features, expected, atol=1e-5)


def test_a_saved_model_keeps_its_preprocessing(tmp_path):
    encoder = tiny_encoder(input_size=(48, 48), mean=(0.1, 0.2, 0.3), std=(1, 2, 3))
    save_encoder(encoder, tmp_path / 'model')
    loaded = reidkit.Embedder.load(tmp_path / 'model', 'cpu', 'float32')
    np.testing.assert_array_equal(loaded(PIXELS), reidkit.Embedder(encoder)(PIXELS))


@pytest.mark.parametrize(
    ('image', 'message'),
    [('missing.jpg', 'missing.jpg'), (PIXELS[0] / 255, 'RGB uint8'), (b'\xff', 'not bytes')],
)
def test_an_image_that_cannot_be_read_is_an_error(image, message, embedder):
    with pytest.raises(ReidkitError, match=message):
        embedder([PIXELS[0], image])
