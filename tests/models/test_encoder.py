import copy

import pytest
import timm
import torch
import torch.nn.functional as F
from runs import TINY_BACKBONE, tiny_encoder
from safetensors.torch import save_file
from torch import nn

from reidkit.errors import ReidkitError
from reidkit.models import Encoder
from reidkit.models.layers import POOLINGS, GroupedBatchNorm, WinogradConv2d
from reidkit.models.saving import save_encoder


@pytest.mark.parametrize(
    ('backbone', 'last_stride', 'pooling'),
    [
        ('resnet18', 1, 'gem'),
        ('resnet10t', 1, 'avg'),
        ('test_efficientnet', 1, 'avg'),
        ('mobilenetv3_small_050', 1, 'gem'),
        ('test_convnext', 2, 'avg'),
        ('test_vit', 2, 'avg'),
        ('swin_tiny_patch4_window7_224', 2, 'avg'),
    ],
)
def test_timm_backbones_train_and_freeze(backbone, last_stride, pooling):
    torch.manual_seed(0)
    encoder = Encoder(backbone, False, (64, 32), last_stride, pooling, True, 4, 'float32')
    images = torch.randn(8, 3, 64, 32)
    embedding = encoder(images)
    assert embedding.pooled.shape == embedding.neck.shape == (8, encoder.dim)
    (embedding.unit * torch.randn(8, encoder.dim)).sum().backward()
    assert next(encoder.parameters()).grad.abs().sum() > 0
    assert encoder.neck.bias.grad is None
    frozen = encoder.frozen()(images).unit
    assert encoder.training
    torch.testing.assert_close(frozen, encoder.eval()(images).unit, atol=1e-4, rtol=0)


@pytest.mark.parametrize('backbone', ['resnet18', 'test_efficientnet'])
def test_the_encoder_computes_what_the_timm_model_does(backbone, tmp_path):
    torch.manual_seed(0)
    plain, images = timm.create_model(backbone), torch.randn(16, 3, 64, 64)
    for name, parameter in plain.named_parameters():
        if 'bn' in name:  # some start at zero, which would hide their whole branch
            nn.init.uniform_(parameter, 0.2, 0.6)
    plain(images)
    save_file(plain.state_dict(), tmp_path / 'weights.safetensors')
    encoder = Encoder(
        backbone, str(tmp_path / 'weights.safetensors'), (64, 64), precision='float32'
    )
    expected = plain.eval().forward_features(images).mean((2, 3))
    torch.testing.assert_close(encoder.frozen()(images).pooled, expected, atol=1e-3, rtol=1e-3)


def test_last_stride_one_doubles_the_map_without_dilation():
    backbone = Encoder('resnet50', False, (64, 32), last_stride=1).backbone
    assert backbone.forward_features(torch.zeros(2, 3, 64, 32)).shape == (2, 2048, 4, 2)
    assert backbone.layer3[0].conv2.stride == (2, 2)
    assert backbone.layer4[1].conv2.dilation == (1, 1)


def test_bfloat16_stays_inside_the_backbone():
    images = torch.randn(4, 3, 64, 32)
    exact, fast = (tiny_encoder(precision=it).eval()(images) for it in ('float32', 'bfloat16'))
    assert fast.pooled.dtype == fast.neck.dtype == torch.float32
    assert not torch.equal(fast.pooled, exact.pooled)
    assert F.cosine_similarity(fast.unit, exact.unit).min() > 0.99


def test_bn_groups_act_like_separate_devices():
    encoder, images = tiny_encoder(bn_group_size=4), torch.randn(12, 3, 64, 32)
    devices = [copy.deepcopy(encoder) for _ in range(3)]
    apart = [device(chunk).neck for device, chunk in zip(devices, images.split(4), strict=True)]
    torch.testing.assert_close(encoder(images).neck, torch.cat(apart), atol=1e-3, rtol=0)
    for name, buffer in encoder.named_buffers():
        if 'running' in name:
            mean = torch.stack([device.get_buffer(name) for device in devices]).mean(0)
            torch.testing.assert_close(buffer, mean)


def test_one_group_is_plain_batch_norm():
    plain, inputs = nn.BatchNorm2d(3), torch.randn(4, 3, 2, 2) + 1
    grouped = GroupedBatchNorm(copy.deepcopy(plain))
    torch.testing.assert_close(grouped(inputs), plain(inputs))
    torch.testing.assert_close(grouped.eval()(inputs), plain.eval()(inputs))


def test_gem_is_the_generalised_mean():
    features = torch.tensor([[[1.0, -5.0], [2.0, 0.0]]])
    torch.testing.assert_close(POOLINGS['gem']()(features), torch.tensor([[4.5 ** (1 / 3), 1e-6]]))


@pytest.mark.parametrize('size', [(4, 4), (8, 4), (7, 13), (16, 6)])
def test_winograd_equals_the_direct_convolution_gradients_included(size):
    torch.manual_seed(0)
    direct = nn.Conv2d(64, 80, 3, padding=1)
    inputs, weights = torch.randn(16, 64, *size, requires_grad=True), torch.randn(16, 80, *size)
    results = []
    for conv in (WinogradConv2d(direct), direct):
        outputs = conv(inputs)
        gradients = torch.autograd.grad(outputs, [inputs, *direct.parameters()], weights)
        results.append([outputs, *gradients])
    assert not torch.equal(results[0][0], results[1][0])  # the other algorithm really ran
    for actual, expected in zip(*results, strict=True):
        torch.testing.assert_close(actual, expected, rtol=0, atol=2e-4 * expected.std().item())


def test_weights_that_cannot_be_downloaded_get_the_setting_for_a_local_file(monkeypatch):
    def offline(*args, **kwargs):
        raise OSError('no network')

    monkeypatch.setattr('timm.models._builder.load_state_dict_from_hf', offline)
    with pytest.raises(ReidkitError, match=r'(?s)no network.*model\.encoder\.pretrained='):
        Encoder('resnet18.tv_in1k')


def test_a_saved_model_lends_its_backbone_to_another_kind_of_encoder(tmp_path):
    trained = tiny_encoder()
    trained(torch.randn(4, 3, 64, 32))
    trained.backbone.bn1.bias.data += 1
    save_encoder(trained, tmp_path / 'model')
    other = tiny_encoder(pretrained=str(tmp_path / 'model'), pooling='gem', fusion=True)
    torch.testing.assert_close(other.backbone.state_dict(), trained.backbone.state_dict())


def test_winograd_on_several_threads_gives_the_same_and_leaves_torchs_count_alone():
    torch.manual_seed(0)
    conv, inputs = WinogradConv2d(nn.Conv2d(64, 64, 3, padding=1)), torch.randn(17, 64, 5, 4)

    def with_gradients():
        outputs = conv(inputs.requires_grad_())
        return outputs, torch.autograd.grad(outputs.square().sum() / 100, [inputs, conv.weight])

    alone = with_gradients()
    try:
        torch.set_num_threads(3)
        # One thread multiplies with torch's BLAS and several with SciPy's, which round differently.
        torch.testing.assert_close(with_gradients(), alone, rtol=0, atol=5e-5)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


def test_patches_that_miss_an_edge_get_the_nearest_size():
    with pytest.warns(UserWarning, match=r'input_size to \(64, 48\)'):
        tiny_encoder(
            backbone='test_vit',
            backbone_args=dict(img_size=(64, 44), dynamic_img_size=False),
            input_size=(64, 44),
        )


def test_backbone_weights_under_other_names_are_refused(tmp_path):
    weights = timm.create_model('resnet10t', **TINY_BACKBONE['backbone_args']).state_dict()
    torch.save({f'base.{name}': it for name, it in weights.items()}, tmp_path / 'weights.pth')
    with pytest.raises(ReidkitError, match='do not fit'):
        tiny_encoder(pretrained=str(tmp_path / 'weights.pth'))


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        (dict(backbone='resnet_18'), "Did you mean 'resnet18'"),
        (dict(backbone='resnet18.tv_1k'), r"Did you mean 'resnet18\.tv_in1k'"),
        (dict(backbone='test_vit', backbone_args={}, last_stride=1), r'encoder\.last_stride=2'),
        (dict(backbone_args=dict(chanels=4)), 'chanels'),
        (dict(pretrained=''), 'Cannot open'),
        (dict(pooling='GeM '), "Did you mean 'gem'"),
        (dict(precision='bf16'), "Did you mean 'bfloat16'"),
        (dict(input_size=(64,)), 'height and a width'),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ReidkitError, match=message):
        tiny_encoder(**settings)
