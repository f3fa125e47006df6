import numpy as np
import pytest
import torch
from torchvision.transforms import functional as reference

from reidkit.datasets import BatchRandom, PKSampler
from reidkit.datasets.transforms import OnOneView, RandomChannelCopy, RandomColourJitter

IMAGES = torch.rand(2000, 3, 4, 2, generator=torch.Generator().manual_seed(0))


def draws(count, share=slice(None)):
    return BatchRandom(np.random.default_rng(0), count, share)


def test_the_infrared_channel_operations_come_at_the_papers_rates():
    changed = RandomChannelCopy(probability=0.75, grey=0.125)(IMAGES, draws(len(IMAGES)))
    outcomes = [*IMAGES.split(1, 1), reference.rgb_to_grayscale(IMAGES), IMAGES]
    seen = torch.stack([(changed - it).abs().amax((1, 2, 3)) < 1e-5 for it in outcomes])
    assert (seen.sum(0) == 1).all()
    np.testing.assert_allclose(seen.float().mean(1), [0.25, 0.25, 0.25, 0.125, 0.125], atol=0.03)


@pytest.mark.parametrize('share', [slice(0, 8), slice(2, 6), slice(0, 2)])
def test_only_the_second_view_has_three_equal_channels(share):
    images = OnOneView(RandomChannelCopy(), view=2, views=2)(IMAGES[share], draws(8, share))
    grey = (images == images[:, :1]).flatten(1).all(1)
    assert grey.tolist() == ([False] * 4 + [True] * 4)[share]
    assert torch.equal(images[~grey], IMAGES[share][~grey])


def test_views_repeat_the_batch():
    arguments = np.arange(40) // 5, None, 3
    single, double = (
        PKSampler(4, 2, views=it)(*arguments, np.random.default_rng(0)) for it in (1, 2)
    )
    np.testing.assert_array_equal(double, np.hstack([single, single]))


def test_colour_jitter_equals_torchvisions_steps():
    images = torch.cat([IMAGES[:20], IMAGES[:2].round(), torch.full((1, 3, 4, 2), 0.5)])
    random = draws(len(images))
    amounts = np.transpose([random.uniform(-0.5, 0.5) for _ in range(4)])
    jittered = RandomColourJitter()(images, draws(len(images)))
    for image, ours, (brightness, contrast, saturation, hue) in zip(
        images, jittered, amounts, strict=True
    ):
        image = reference.adjust_contrast(
            reference.adjust_brightness(image, 1 + brightness), 1 + contrast
        )
        image = reference.adjust_hue(reference.adjust_saturation(image, 1 + saturation), hue)
        torch.testing.assert_close(ours, image, atol=1e-5, rtol=0)
