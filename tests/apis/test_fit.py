import json
import time

import numpy as np
import pytest
from PIL import Image
from runs import TINY_BACKBONE, as_flags, assert_same_model, tiny_model, write_crops

import reidkit
from reidkit.apis import planning
from reidkit.apis.fitting import _Deadline
from reidkit.datasets import ImageSet, SyntheticPeople
from reidkit.engine import TrainRunner, load_config
from reidkit.engine.config import with_options
from reidkit.engine.distributed import check_batches
from reidkit.errors import ReidkitError
from reidkit.registry import SAMPLERS

SHORT = {'train_cfg.max_epochs': 2, 'train_cfg.iters_per_epoch': 3}
TINY = {f'model.encoder.{key}': value for key, value in TINY_BACKBONE.items()}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob('*')}


def test_a_flat_and_untidy_folder_becomes_a_model_and_a_report(command, tmp_path):
    folder = tmp_path / 'my {{$HOME:}} crops é'
    paths = write_crops(folder, 'IMG {number}.PNG')
    (folder / 'copy.png').write_bytes(paths[0].read_bytes())
    (folder / 'cut.png').write_bytes(paths[1].read_bytes()[:200])
    Image.open(paths[2]).convert('L').resize((50, 70)).save(folder / 'grey.jpg')
    before = contents(folder)
    command('fit', folder, *as_flags(SHORT | TINY))

    run = tmp_path / 'work_dirs' / folder.name
    metrics = json.loads((run / 'metrics.json').read_text())
    data = metrics['train_data']['target']
    assert (data['images'], data['skipped_files']) == (97, [str(folder / 'cut.png')])
    assert 'mAP' not in metrics and data['cameras_estimated']
    assert {'target/eps', 'target/k1'} < set(metrics['epochs'][0])
    assert 'Accuracy is unknown' in (run / 'report.html').read_text()
    assert contents(folder) == before

    command('train', run / 'fit_config.py', '--work-dir', 'again')
    assert_same_model(run, tmp_path / 'again')


def test_cameras_labels_and_a_starting_model_are_used(tmp_path):
    write_crops(tmp_path / 'crops', '{number}_c{camera}.png')
    for path in write_crops(tmp_path / 'gallery', domain=1)[::8]:
        (tmp_path / 'query').mkdir(exist_ok=True)
        path.rename(tmp_path / 'query' / path.name)
    metrics = reidkit.fit(
        tmp_path / 'crops',
        tmp_path / 'run',
        reidkit.Layout(pattern=r'_c(?P<camera>\d)'),
        query=tmp_path / 'query',
        gallery=tmp_path / 'gallery',
        model=tiny_model(tmp_path / 'start', input_size=(48, 32)),
        options=SHORT,
    )
    assert metrics['encoder']['input_size'] == (48, 32)
    assert metrics['epochs'][0]['target/proxy'] > 0
    assert metrics['protocols']['standard']['valid_queries'] == 12
    assert metrics['test_data']['cameras'] == 4
    assert 'Before training' in (tmp_path / 'run/report.html').read_text()


def test_two_modalities_take_the_visible_infrared_recipe(tmp_path):
    write_crops(
        tmp_path / 'crops', '{modality}/{number}.png', infrared=True, images_per_identity=12
    )
    layout = reidkit.Layout('modality')
    metrics = reidkit.fit(tmp_path / 'crops', tmp_path / 'run', layout, options=SHORT | TINY)
    assert metrics['encoder']['type'] == 'TwoStemEncoder'
    assert metrics['epochs'][-1]['matched_pairs'] > 0


def test_a_fit_resumes_and_a_new_one_keeps_the_old_files(tmp_path):
    write_crops(tmp_path / 'crops')
    folders = tmp_path / 'crops', tmp_path / 'run'
    reidkit.fit(*folders, options=SHORT | TINY)
    longer = reidkit.fit(*folders, resume=True, options={'train_cfg.max_epochs': 3})
    assert [it['epoch'] for it in longer['epochs']] == [1, 2, 3]
    assert len(reidkit.fit(*folders, resume=True)['epochs']) == 3
    with pytest.raises(ReidkitError, match='pattern was unset'):
        reidkit.fit(*folders, reidkit.Layout(pattern='_c(?P<camera>.)'), resume=True)
    write_crops(tmp_path / 'gallery', domain=1)[0].write_text('not an image')
    with pytest.raises(ReidkitError, match='would change the score'):
        reidkit.fit(*folders, gallery=tmp_path / 'gallery', options=SHORT | TINY)
    assert (folders[1] / 'model.safetensors').exists()
    before = {it.name: it.read_bytes() for it in folders[1].glob('*.*') if it.name != '.lock'}
    reidkit.fit(*folders, options=SHORT | TINY)
    (moved,) = folders[1].glob('earlier_*/fit_config.py')
    assert {it.name: it.read_bytes() for it in moved.parent.glob('*.*')} == before


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('nowhere', 'not a folder'),
        ('few', 'There are 16 distinct images'),
        ('.', 'never written to'),
        ('crops --work-dir crops/run', 'never written to'),
        ('crops --minutes 0', 'positive'),
        ('crops --query few', 'needs a gallery'),
        ('crops --gallery few --test-pattern (?P<identity>.+)', 'No identity has two'),
        ('crops --gallery phone', "have the identity 'IMG'"),
        ('crops --gallery few --query few', 'is also a query'),
        ('crops --gallery few --subfolders camera', '--test-pattern'),
        ('crops --cfg-options work_dir=crops/run', 'cannot be overridden'),
        ('crops --model absent', 'No such file'),
        ('crops --cfg-options streams.target.clusterer.epsilon=0.5', "Did you mean 'eps'"),
        ('crops --cfg-options eps=0.5', "no setting 'eps'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(arguments, message, command, tmp_path):
    write_crops(tmp_path / 'crops')
    write_crops(tmp_path / 'few', train_identities=2)
    write_crops(tmp_path / 'phone', 'IMG_{number}.png', train_identities=2)
    before = contents(tmp_path)
    assert message in command('fit', *arguments.split(), fails=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ('size', 'shape'), [((50, 100), (128, 64)), ((160, 160), (96, 96)), ((900, 20), (48, 176))]
)
def test_the_input_takes_the_shape_of_the_images(size, shape, tmp_path):
    Image.new('RGB', size).save(tmp_path / 'a.png')
    assert planning.input_shape(ImageSet([str(tmp_path / 'a.png')]), 128 * 64) == shape


def test_the_input_shape_is_that_of_the_upright_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new('RGB', (100, 50)).save(tmp_path / 'a.jpg', exif=exif)
    assert planning.input_shape(ImageSet([str(tmp_path / 'a.jpg')]), 128 * 64) == (128, 64)


@pytest.mark.parametrize('seconds', [120, 600, 3600])
def test_the_length_fills_a_budget_without_passing_it(seconds):
    costs, images = planning.Costs(step=0.1, refresh=8, before=5, after=20), ImageSet([''] * 12_800)
    length = planning.length_for(load_config('best_market_cpu'), images, costs, 'cpu', seconds)
    assert 0.75 * seconds < costs.total(*length.values()) <= 0.85 * seconds
    with pytest.raises(ReidkitError, match='at least 2 minute'):
        planning.length_for(load_config('best_market_cpu'), images, costs, 'cpu', 60)


@pytest.mark.parametrize('seconds', [None, 3600])
def test_a_small_set_is_not_overtrained(seconds):
    costs, images = planning.Costs(step=0.1, refresh=1, before=1, after=1), ImageSet([''] * 900)
    length = planning.length_for(load_config('best_market_cpu'), images, costs, 'cpu', seconds)
    assert list(length.values()) == [10, 25]


def test_a_run_that_is_late_stops_with_a_model(tmp_path):
    runner = TrainRunner(load_config('best_demo', SHORT | {'work_dir': tmp_path}))
    runner.register_hook(_Deadline(time.monotonic()))
    assert len(runner.train()['epochs']) == 1
    assert np.isfinite(reidkit.Embedder.load(runner.files.model)(np.zeros((9, 9), np.uint8))).all()


@pytest.mark.parametrize('infrared', [False, True])
def test_the_recipes_for_a_gpu_are_valid(infrared):
    images = SyntheticPeople(infrared=infrared).train_set()
    cfg = with_options(planning.recipe_for(images, dict(type='ImageFolder'), 'cuda', None), {})
    check_batches(
        {name: SAMPLERS.build(it.sampler) for name, it in cfg.streams.items()},
        cfg.model.encoder.bn_group_size,
        1,
    )
    assert cfg.model.encoder.backbone == 'resnet50.tv_in1k'
