import pytest
import torch
from runs import tiny_encoder
from torch import nn

from reidkit.errors import ReidkitError
from reidkit.models import Encoder
from reidkit.models.layers import POOLINGS, pool_stripes
from reidkit.models.saving import load_encoder, save_encoder

IMAGES = torch.randn(4, 3, 64, 32, generator=torch.Generator().manual_seed(0))


def test_stripes_are_rows_and_share_a_boundary():
    rows = torch.arange(6.0).view(1, 6, 1, 1).expand(1, 6, 3, 1)
    assert pool_stripes(POOLINGS['avg'](), rows, 3).tolist() == [[0.5, 2.5, 4.5]]
    assert pool_stripes(POOLINGS['avg'](), rows, 4).tolist() == [[0.5, 1.5, 3.5, 4.5]]


def test_stages_are_joined_and_later_layers_dropped(tmp_path):
    encoder = tiny_encoder(stages=(2, 3), stripes=2).eval()
    assert encoder.dim == 2 * (8 + 16)
    assert not any('layer4' in name for name in encoder.state_dict())
    save_encoder(encoder, tmp_path / 'model')
    loaded = load_encoder(tmp_path / 'model', 'float32').frozen()
    torch.testing.assert_close(loaded(IMAGES).unit, encoder(IMAGES).unit)


def test_the_last_stride_is_that_of_the_last_stage_kept():
    maps = tiny_encoder(stages=(3,), last_stride=1).feature_maps(IMAGES)
    assert maps[0].shape[2:] == (8, 4)


@pytest.mark.parametrize('settings', [dict(stages=(9,)), dict(stages=()), dict(stripes=0)])
def test_impossible_stages_and_stripes_are_refused(settings):
    with pytest.raises(ReidkitError, match=next(iter(settings))):
        tiny_encoder(**settings)


def test_a_very_narrow_input_avoids_a_faulty_bfloat16_kernel():
    assert not tiny_encoder(input_size=(32, 16), precision='auto').lowered_precision()._enabled


def test_ibn_reads_the_published_names_and_normalises_half_by_instance(tmp_path):
    settings = dict(backbone='resnet18_ibn_a', input_size=(64, 32), precision='float32')
    weights = Encoder(pretrained=False, **settings).backbone.state_dict()
    assert (
        weights['layer3.1.bn1.IN.weight'].shape == weights['layer3.1.bn1.BN.bias'].shape == (128,)
    )
    assert weights['layer4.0.bn1.weight'].shape == (512,)
    head = {'fc.weight': torch.zeros(1000, 512), 'fc.bias': torch.zeros(1000)}
    torch.save(weights | head, tmp_path / 'weights.pth')
    encoder = Encoder(pretrained=str(tmp_path / 'weights.pth'), **settings).eval()
    torch.testing.assert_close(encoder.backbone.state_dict(), weights)
    torch.testing.assert_close(
        encoder.frozen()(IMAGES).unit, encoder(IMAGES).unit, atol=1e-4, rtol=0
    )

    maps = torch.randn(2, 64, 8, 4) + 5
    normalised = encoder.backbone.layer1[0].bn1(maps)
    torch.testing.assert_close(normalised[:, :32], nn.functional.instance_norm(maps[:, :32]))
    torch.testing.assert_close(normalised[:, 32:], maps[:, 32:], atol=1e-3, rtol=0)
