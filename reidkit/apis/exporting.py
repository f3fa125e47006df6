"""A model as one ONNX file, with its preprocessing, checked against torch."""

import logging
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reidkit.apis.embedder import Embedder
from reidkit.errors import ReidkitError
from reidkit.files import atomic_write, output_file
from reidkit.models import Encoder

try:
    import onnx
    import onnx.parser
    import onnxruntime
    import onnxscript  # noqa: F401 (torch's exporter needs it)
except ImportError as error:
    raise ReidkitError(
        f'Export needs {error.name}. Run `pip install onnx onnxruntime onnxscript`, which is '
        "reidkit's `export` extra."
    ) from error

LEAST_COSINE = 0.9999
_OPSET = 18  # the first whose Resize is antialiased

# Pillow's bicubic filter: across and then down, with 8-bit pixels after each pass. The sizes name
# all four axes, because ONNX Runtime's optimiser mishandles Resize's `axes`.
_RESIZE_PASS = """
    kept{axis} = Shape <end = {axis}> ({source})
    changed{axis} = Constant <value_ints = {lengths}> ()
    sizes{axis} = Concat <axis = 0> (kept{axis}, changed{axis})
    smooth{axis} = Resize <mode = "cubic", antialias = 1, cubic_coeff_a = -0.5,
        exclude_outside = 1> ({source}, , , sizes{axis})
    rounded{axis} = Round (smooth{axis})
    pass{axis} = Clip (rounded{axis}, black, white)
"""
_RESIZE = """
resize (uint8[batch, height, width, 3] images) => (uint8[batch, {height}, {width}, 3] resized) {{
    black = Constant <value = float {{0}}> ()
    white = Constant <value = float {{255}}> ()
    planar = Transpose <perm = [0, 3, 1, 2]> (images)
    real = Cast <to = 1> (planar)
    {passes}
    whole = Cast <to = 2> (pass2)
    resized = Transpose <perm = [0, 2, 3, 1]> (whole)
}}
"""


class _FromPixels(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, pixels: Tensor) -> Tensor:
        return self.encoder(self.encoder.normalise(self.encoder.to_float(pixels))).unit


def export(
    model: str | PathLike, output: str | PathLike, modality: str | None = None, resize: bool = True
) -> float:
    """Write a graph from uint8 RGB ``images`` (N, H, W, 3) to unit-length ``features`` (N, D).

    Args:
        model: A ``model.safetensors`` or a checkpoint.
        output: The ``.onnx`` file. It is written only if ONNX Runtime agrees with torch.
        modality: The stem to export, for a model with two.
        resize: Take images of any size. Otherwise they must have the model's input size.

    Returns:
        The least cosine between the two runtimes' features.
    """
    path = output_file(output, '.onnx')
    embedder = Embedder.load(model, 'cpu', 'float32')
    size = embedder.encoder.input_size
    graph = _traced(
        embedder.encoder.for_modality(modality), Path(model), 'pixels' if resize else 'images'
    )
    if resize:
        graph = onnx.compose.merge_models(_resizer(size, graph), graph, [('resized', 'pixels')])
    described = dict(model=embedder.fingerprint, height=size[0], width=size[1], modality=modality)
    onnx.helper.set_model_props(graph, {key: str(it) for key, it in described.items() if it})
    contents = graph.SerializeToString()
    cosine = _least_cosine(contents, embedder, modality, resize)
    if not cosine > LEAST_COSINE:
        raise ReidkitError(
            f'ONNX Runtime disagrees with torch on {model} (cosine {cosine:.5f}), so nothing was '
            'written.'
        )
    with atomic_write(path) as file:
        file.write(contents)
    return cosine


def _traced(encoder: Encoder, source: Path, input_name: str) -> onnx.ModelProto:
    example = torch.zeros(2, *encoder.input_size, 3, dtype=torch.uint8)
    logging.getLogger('torch.onnx').setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action='ignore'):
            program: Any = torch.onnx.export(
                _FromPixels(encoder).eval(),
                (example,),
                input_names=[input_name],
                output_names=['features'],
                dynamic_shapes=[{0: torch.export.Dim('batch')}],
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition('\n')[0]
        raise ReidkitError(f'torch cannot express {source} in ONNX: {cause}') from error
    graph = program.model_proto
    if not graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise ReidkitError(f'The encoder of {source} fixes the batch size, as len(tensor) does.')
    for node in graph.graph.node:
        node.ClearField('metadata_props')  # stack traces, with this computer's paths
    return graph


def _resizer(size: tuple[int, int], beside: onnx.ModelProto) -> onnx.ModelProto:
    passes = _RESIZE_PASS.format(axis=3, lengths=[size[1]], source='real')
    passes += _RESIZE_PASS.format(axis=2, lengths=list(size), source='pass3')
    graph = onnx.parser.parse_graph(_RESIZE.format(height=size[0], width=size[1], passes=passes))
    return onnx.helper.make_model(
        graph, ir_version=beside.ir_version, opset_imports=beside.opset_import
    )


def _least_cosine(contents: bytes, embedder: Embedder, modality: str | None, resize: bool) -> float:
    session = onnxruntime.InferenceSession(contents, providers=['CPUExecutionProvider'])
    rng, size = np.random.default_rng(0), np.array(embedder.encoder.input_size)
    cosines = []
    for count, scale in ((1, (1, 1)), (3, (0.6, 0.8)), (17, (2.1, 1.2))):
        # Blocks of colour, since noise would be averaged into one grey for every image.
        blocks = rng.integers(256, size=(count, 8, 8, 3), dtype=np.uint8)
        rows, columns = (
            np.arange(it) * 8 // it for it in (size * (scale if resize else 1)).astype(int)
        )
        images = np.ascontiguousarray(blocks[:, rows][:, :, columns])
        features = session.run(None, {'images': images})[0]
        cosines.append((features * embedder(images, modality)).sum(1).min())
    return float(np.min(cosines))
