import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from runs import each_demo, finish, short_runner, start, tiny_model, write_crops

import reidkit
from reidkit.apis.exporting import _resizer
from reidkit.datasets import ImageLoader
from reidkit.errors import ReidkitError
from reidkit.models import Encoder

SERVE = """
import sys
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession('model.onnx')
batches = np.load('batches.npz')
np.savez('served.npz', **{key: session.run(None, {'images': batches[key]})[0] for key in batches})
assert not {'reidkit', 'torch'} & set(sys.modules)
"""


@each_demo
def test_every_methods_model_serves_without_reidkit(demo, tmp_path):
    runner = short_runner(demo, tmp_path / 'run', epochs=1)
    runner.train()
    modality = 'infrared' if runner.encoder.needs_modality else None
    reidkit.export(runner.files.model, tmp_path / 'model.onnx', modality)
    images = [Image.open(path) for path in runner.tester.test_set.images.paths[:17]]
    batches = {
        str(count): np.stack([image.resize(size) for image in images[:count]])
        for count, size in [(1, (21, 50)), (3, (90, 170)), (17, (32, 64))]
    }
    np.savez(tmp_path / 'batches.npz', **batches)
    finish(start(sys.executable, '-c', SERVE, cwd=tmp_path))
    embedder = reidkit.Embedder.load(runner.files.model, 'cpu', 'float32')
    for key, served in np.load(tmp_path / 'served.npz').items():
        assert (served * embedder(batches[key], modality)).sum(1).min() > 0.9999
    if modality:
        with pytest.raises(ReidkitError, match='told their modality'):
            reidkit.export(runner.files.model, tmp_path / 'other.onnx')


def test_a_fixed_size_graph_has_no_resizing_and_no_local_paths(command, tmp_path):
    model = tiny_model(tmp_path / 'model', pooling='gem', flip_average=True)
    assert 'agrees with torch' in command('export', model, '-o', 'out/m.onnx', '--fixed-size')
    contents = (tmp_path / 'out/m.onnx').read_bytes()
    assert b'Resize' not in contents and b'.py' not in contents
    session = onnxruntime.InferenceSession(contents)
    assert session.get_inputs()[0].shape == ['batch', 64, 32, 3]
    paths = write_crops(tmp_path / 'crops')[:5]
    served = session.run(None, {'images': np.stack(list(map(Image.open, paths)))})[0]
    np.testing.assert_allclose(
        served, reidkit.Embedder.load(model, 'cpu', 'float32')(paths), atol=1e-4
    )


@pytest.mark.parametrize('shape', [(124, 45), (300, 50), (40, 160), (21, 9), (64, 32)])
def test_the_graph_resizes_as_the_embedder_does(shape):
    beside = onnx.helper.make_model(
        onnx.GraphProto(), ir_version=10, opset_imports=[onnx.helper.make_opsetid('', 18)]
    )
    session = onnxruntime.InferenceSession(_resizer((64, 32), beside).SerializeToString())
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    resized = session.run(None, {'images': image[None]})[0][0]
    assert (resized != ImageLoader((64, 32))(image)).mean() < 0.005


def test_a_graph_that_disagrees_is_not_written(tmp_path, monkeypatch):
    def normalised_twice(self, pixels):
        encoder: Encoder = self.encoder
        return encoder(encoder.normalise(encoder.normalise(encoder.to_float(pixels)))).unit

    monkeypatch.setattr('reidkit.apis.exporting._FromPixels.forward', normalised_twice)
    with pytest.raises(ReidkitError, match='disagrees with torch'):
        reidkit.export(tiny_model(tmp_path / 'model'), tmp_path / 'model.onnx')
    assert not (tmp_path / 'model.onnx').exists()
