"""Create a timm backbone with its weights, and cut it to the shape that re-ID uses."""

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from timm.layers import PatchEmbed
from timm.models import get_pretrained_cfg, parse_model_name
from torch import Tensor, nn

from reidkit.errors import ReidkitError, suggest
from reidkit.models import ibn  # noqa: F401 (it adds to timm's models)
from reidkit.models.safe_files import check_fit, read_tensors

Maps = Tensor | list[Tensor]
"""A backbone's output, or one (N, C, H, W) tensor for each of some stages."""

_LOCAL_FILE = '--cfg-options model.encoder.pretrained=/path/to/model.safetensors'


def create_backbone(
    name: str, pretrained: bool | str, input_size: tuple[int, int], options: Mapping[str, Any]
) -> Any:
    """``pretrained`` is True to download the weights, a file to read, or False for random ones."""
    if parse_model_name(name)[0] is not None or not timm.is_model(name):
        known = timm.list_pretrained() + timm.list_models()
        raise ReidkitError(f"timm has no backbone '{name}'. {suggest(name, known)}")
    try:
        published = get_pretrained_cfg(name)
    except RuntimeError as error:
        tags = timm.list_pretrained(f'{name.split(".")[0]}.*')
        raise ReidkitError(f"timm has no weights '{name}'. {suggest(name, tags)}") from error

    arguments = dict(options)
    try:
        json.dumps(arguments)
    except TypeError as error:
        raise ReidkitError(f'backbone_args are saved with the model, as JSON: {error}') from error
    if published is not None and published.fixed_input_size:
        arguments.setdefault('img_size', input_size)
    if not isinstance(pretrained, str):
        return _create(name, pretrained, arguments)

    # timm adapts the weights to the input size, but only warns if their names differ.
    weights = read_tensors(Path(pretrained).expanduser())
    overlay = dict(state_dict=dict(weights), custom_load=False)
    backbone = _create(name, pretrained, dict(arguments, pretrained_cfg_overlay=overlay))
    head = backbone.pretrained_cfg.get('classifier') or ()

    def body(names: Iterable[str]) -> dict[str, None]:
        return dict.fromkeys(
            it for it in names if not it.startswith(head) and 'num_batches_tracked' not in it
        )

    check_fit(body(weights), body(backbone.state_dict()), pretrained, name)
    return backbone


def _create(name: str, pretrained: bool | str, arguments: Mapping[str, Any]) -> Any:
    try:
        return timm.create_model(
            name, pretrained=bool(pretrained), num_classes=0, checkpoint_path=None, **arguments
        )
    except TypeError as error:
        raise ReidkitError(f'backbone_args do not suit {name}: {error}') from error
    except Exception as error:  # the hub's and torch's errors share no narrower base
        cause = ' '.join(str(error).split())[:300]
        if isinstance(pretrained, str):
            raise ReidkitError(f'The weights in {pretrained} do not fit {name}: {cause}') from error
        if pretrained:
            hub_id = getattr(get_pretrained_cfg(name), 'hf_hub_id', None)
            page = f' from https://huggingface.co/{hub_id}' if hub_id else ''
            raise ReidkitError(
                f'Could not get the pretrained weights of {name}: {cause}\n'
                f'Download them{page} and pass {_LOCAL_FILE}'
            ) from error
        raise ReidkitError(f'Could not create {name}: {cause}') from error


def warn_of_unseen_pixels(backbone: Any, input_size: tuple[int, int]) -> None:
    """A transformer drops the rows and columns that fill no whole patch."""
    patches = getattr(backbone, 'patch_embed', None)
    if not isinstance(patches, PatchEmbed) or patches.dynamic_img_pad:
        return
    sides = zip(input_size, patches.patch_size, strict=True)
    nearest = tuple(patch * max(round(side / patch), 1) for side, patch in sides)
    if nearest != input_size:
        warnings.warn(
            f'Patches of {patches.patch_size} leave the bottom or right edge of an input of '
            f'{input_size} unseen. Set model.encoder.input_size to {nearest}.',
            stacklevel=2,
        )


def keep_stages(backbone: Any, stages: Sequence[int]) -> None:
    """Drop the layers after the last of ``stages``."""
    if not stages or not all(isinstance(stage, int) and stage >= 0 for stage in stages):
        raise ReidkitError(f'stages must be whole numbers from 0, not {stages}.')
    try:
        backbone.prune_intermediate_layers(list(stages))
    except (AssertionError, AttributeError) as error:
        raise ReidkitError(f'The backbone cannot give the stages {stages}: {error}') from error


def maps_of(backbone: Any, images: Tensor, stages: Sequence[int] | None) -> Maps:
    if stages is None:
        return backbone.forward_features(images)
    return backbone.forward_intermediates(
        images, list(stages), norm=True, stop_early=True, intermediates_only=True
    )


@torch.no_grad()
def probe(backbone: Any, input_size: tuple[int, int], stages: Sequence[int] | None) -> Maps:
    """The backbone's features for a blank image, leaving its statistics alone."""
    try:
        return maps_of(backbone.eval(), torch.zeros(1, 3, *input_size), stages)
    except (RuntimeError, AssertionError) as error:
        raise ReidkitError(
            f'The backbone does not run with this input_size {input_size} and last_stride: {error}'
        ) from error
    finally:
        backbone.train()


def remove_last_stride(
    backbone: nn.Module, input_size: tuple[int, int], stages: Sequence[int] | None
) -> None:
    """Stop the last downsampling, on every branch. Unlike timm's option, this adds no dilation."""
    input_heights: dict[Any, int] = {}
    watchers = [
        module.register_forward_pre_hook(
            lambda module, inputs: input_heights.update({module: inputs[0].shape[2]})
        )
        for module in backbone.modules()
        if isinstance(module, nn.Conv2d | nn.AvgPool2d | nn.MaxPool2d)
        and module.stride in (2, (2, 2))
    ]
    probe(backbone, input_size, stages)
    for watcher in watchers:
        watcher.remove()
    if not input_heights:
        raise ReidkitError(
            'last_stride=1 needs a convolution or pooling of stride 2, and this backbone has none. '
            'Set model.encoder.last_stride=2, which leaves it as it is.'
        )

    smallest = min(input_heights.values())
    for module in (module for module, height in input_heights.items() if height == smallest):
        module.stride = (1, 1)
        if isinstance(module, nn.AvgPool2d) and module.kernel_size == 2:
            module.kernel_size = 1  # a shortcut, which must keep the main branch's size


def replace_modules(
    root: nn.Module, wanted: Callable[[nn.Module], bool], replacement: Callable[[Any], nn.Module]
) -> list[tuple[nn.Module, str]]:
    """Returns the parent and name of each module replaced."""
    places = [
        (parent, name)
        for parent in root.modules()
        for name, child in parent.named_children()
        if wanted(child)
    ]
    for parent, name in places:
        setattr(parent, name, replacement(getattr(parent, name)))
    return places
