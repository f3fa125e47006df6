import numpy as np
import pytest
import torch
import torch.nn.functional as F
from runs import TINY_BACKBONE, tiny_encoder

from reidkit import Embedder
from reidkit.errors import ReidkitError
from reidkit.models import Encoder, TwoStemEncoder
from reidkit.models.saving import save_encoder

IMAGES = torch.randn(16, 3, 64, 32, generator=torch.Generator().manual_seed(0))
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 64, 32, 3), np.uint8)


def build(kind=TwoStemEncoder, **settings):
    torch.manual_seed(0)
    return kind(**{**TINY_BACKBONE, 'input_size': (64, 32), 'precision': 'float32', **settings})


def with_distinct_stems(**settings):
    encoder = build(**settings)
    for parameter in encoder.stems['infrared'].parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return encoder


@pytest.mark.parametrize(
    'backbone', ['test_resnet', 'test_efficientnet', 'test_convnext', 'test_vit']
)
def test_both_stems_start_as_the_backbones_own(backbone):
    settings = dict(backbone=backbone, backbone_args={})
    two, one = build(**settings).eval(), build(Encoder, **settings).eval()
    for modality in ('visible', 'infrared'):
        for encoder in (two, two.frozen()):
            torch.testing.assert_close(
                encoder.for_modality(modality)(IMAGES).unit, one(IMAGES).unit
            )


def test_the_trunk_normalises_a_group_of_each_modality_together():
    grouped, whole = (with_distinct_stems(bn_group_size=size) for size in (4, None))
    visible, infrared = IMAGES.chunk(2)
    ours = grouped.embed_together([('visible', visible), ('infrared', infrared)])
    for group in (slice(0, 4), slice(4, 8)):
        stems = whole.stems['visible'](visible[group]), whole.stems['infrared'](infrared[group])
        expected = whole.neck(whole.pool_maps(whole.backbone.forward_features(torch.cat(stems))))
        actual = torch.cat([embedding.neck[group] for embedding in ours])
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_flip_averaging_follows_its_formula_and_spares_training():
    plain, averaging = tiny_encoder(), tiny_encoder(flip_average=True)
    assert torch.equal(plain(IMAGES).unit, averaging(IMAGES).unit)
    expected = F.normalize(plain.eval()(IMAGES).unit + plain(IMAGES.flip(3)).unit)
    torch.testing.assert_close(averaging.eval()(IMAGES).unit, expected)


def test_fixed_gem_is_the_cubic_mean():
    pooling, features = tiny_encoder(pooling='fixed_gem').pooling, IMAGES[0].abs()
    torch.testing.assert_close(pooling(features), features.pow(3).mean(1).pow(1 / 3))
    assert not pooling.exponent.requires_grad


@pytest.fixture
def embedder(tmp_path):
    save_encoder(with_distinct_stems(flip_average=True), tmp_path / 'model')
    return Embedder.load(tmp_path / 'model', 'cpu', 'float32')


def test_a_saved_model_embeds_each_image_by_its_modality(embedder):
    visible, infrared = (embedder(PIXELS, modality) for modality in ('visible', 'infrared'))
    assert np.abs(visible - infrared).max() > 1e-2
    mixed = embedder(PIXELS, ['infrared', 'visible', 'visible', 'infrared'])
    np.testing.assert_allclose(mixed, [infrared[0], *visible[1:3], infrared[3]], atol=1e-5)
    np.testing.assert_allclose(embedder(PIXELS[:, :, ::-1], 'visible'), visible, atol=1e-5)
    assert embedder([], 'visible').shape == (0, 16)


@pytest.mark.parametrize(
    ('modality', 'message'),
    [
        (None, 'told their modality'),
        ('infra-red', "Did you mean 'infrared'"),
        (['visible'], '1 modalities for 4'),
    ],
)
def test_a_two_stem_model_does_not_guess(modality, message, embedder):
    with pytest.raises(ReidkitError, match=message):
        embedder(PIXELS, modality)
    with pytest.raises(ReidkitError, match='told their modality'):
        embedder.encoder(IMAGES)


def test_a_one_stem_model_takes_either_modality():
    embedder = Embedder(tiny_encoder())
    np.testing.assert_array_equal(embedder(PIXELS, 'infrared'), embedder(PIXELS))
