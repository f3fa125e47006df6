import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from runs import tiny_model, write_crops

import reidkit


@pytest.fixture
def model(tmp_path):
    write_crops(tmp_path / 'crops')
    return tiny_model(tmp_path / 'model.safetensors', stages=(1,), stripes=8)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_embed_pairs_each_readable_file_with_its_feature(model, command, tmp_path, monkeypatch):
    monkeypatch.setattr('reidkit.apis.embedder._FILES_AT_ONCE', 10)
    (tmp_path / 'crops/3_cut.jpg').write_bytes(b'\xff\xd8\xff')
    command('embed', model, 'crops', '-o', 'out.npz')
    with np.load('out.npz') as saved:
        assert saved['paths'].tolist() == sorted(map(str, (tmp_path / 'crops').glob('*.png')))
        expected = reidkit.Embedder.load(model)(saved['paths'].tolist())
        assert (saved['features'] * expected).sum(1).min() > 0.9999


def test_a_gallery_is_searched_added_to_and_kept_from_other_models(model, command, tmp_path):
    new = write_crops(tmp_path / 'more', domain=1, train_identities=2)
    command('embed', model, 'crops', '-o', 'gallery.npz')
    for _ in range(2):
        assert '112 features' in command('embed', model, 'more', '-o', 'gallery.npz', '--add')
    found = rows(command('search', model, 'gallery.npz', new[0], '--top', 500))
    assert [int(row['rank']) for row in found] == list(range(1, 113))
    assert found[0]['path'] == str(new[0])
    similarities = [float(row['similarity']) for row in found]
    assert similarities == sorted(similarities, reverse=True) and similarities[0] > 0.999

    command('search', model, 'gallery.npz', 'more', '--top', 1, '-o', 'found.csv')
    found = rows(Path('found.csv').read_text())
    assert [str(tmp_path / row['query']) for row in found] == [row['path'] for row in found]
    assert len(found) == 16

    other, before = (
        tiny_model(tmp_path / 'other', stages=(1,), stripes=8, mean=(0, 0, 0)),
        Path('gallery.npz').read_bytes(),
    )
    assert 'another model' in command('search', other, 'gallery.npz', 'more', fails=True)
    assert 'another model' in command(
        'embed', other, 'more', '-o', 'gallery.npz', '--add', fails=True
    )
    assert Path('gallery.npz').read_bytes() == before


def test_embedding_over_a_gallery_loses_none_of_its_images(model, command, tmp_path):
    for _ in range(2):
        command('embed', model, 'crops', '-o', 'gallery.npz')
    assert not list(tmp_path.glob('earlier_*'))
    before = Path('gallery.npz').read_bytes()
    assert '--add' in command('embed', model, 'crops/0_c0_0.png', '-o', 'gallery.npz')
    assert [it.read_bytes() for it in tmp_path.glob('earlier_*_gallery.npz')] == [before]
    assert len(np.load('gallery.npz')['paths']) == 1


def test_files_that_have_moved_are_named_and_dropped_on_request(model, command, tmp_path):
    command('embed', model, 'crops', '-o', 'gallery.npz')
    os.rename('crops', 'moved')
    adding = 'embed', model, 'moved', '-o', 'gallery.npz', '--add'
    assert '96 of the earlier files are missing' in command(*adding)
    assert 'with 96 features, of which 0 are new' in command(*adding, '--prune')
    gallery = reidkit.Gallery.load('gallery.npz', reidkit.Embedder.load(model))
    assert gallery.search('moved/0_c0_0.png')[0][0].path == str(tmp_path / 'moved/0_c0_0.png')
    gallery.remove('moved/0_c0_0.png')
    assert gallery.search('moved/0_c0_0.png')[0][0].similarity < 0.9999
    gallery.add(['moved', 'moved/0_c0_0.png'])
    assert len(gallery) == 96
    gallery.remove(['move', 'moved/0_c0'])
    assert len(gallery) == 96
    gallery.remove('moved')
    assert len(gallery) == 0


def test_a_threshold_keeps_the_better_matches(model, command):
    command('embed', model, 'crops', '-o', 'gallery.npz')
    search = 'search', model, 'gallery.npz', 'crops/0_c0_0.png'
    found = rows(command(*search))
    between = (float(found[0]['similarity']) + float(found[1]['similarity'])) / 2
    assert rows(command(*search, '--threshold', between)) == found[:1]


def test_cluster_does_not_overwrite_its_table(model, command):
    Path('t.csv').write_text('path,identity\n0_c0_0.png,rex')
    assert 'overwrite' in command(
        'cluster', model, 'crops', '--table', 't.csv', '-o', './t.csv', fails=True
    )


def test_cluster_previews_radii_and_saves_the_chosen_one(model, command, tmp_path):
    for copy in range(5):
        shutil.copy('crops/0_c0_0.png', f'crops/copy {copy}.png')
    preview = command(
        'cluster', model, 'crops', '--pattern', '(_c(?P<identity>.))?', '-o', 'groups.csv'
    )
    assert preview.count('chosen') == 1 and ' 0.3 ' in preview
    line = next(it for it in preview.splitlines() if ' 0.4 ' in it)
    command('cluster', model, 'crops', '--eps', 0.4, '-o', 'groups.csv')
    labels = {row['path']: int(row['cluster']) for row in rows(Path('groups.csv').read_text())}
    assert len(labels) == 101 and max(labels.values()) + 1 == int(line.split()[1])
    assert {labels[f'crops/copy {copy}.png'] for copy in range(5)} == {labels['crops/0_c0_0.png']}


def test_file_names_stay_text_in_a_spreadsheet(model, command, tmp_path):
    write_crops(tmp_path / '=cmd|x', '@a;=1,"{number}".png')
    command('cluster', model, '=cmd|x', '-o', 'groups.csv')
    paths = [row['path'] for row in rows(Path('groups.csv').read_text())]
    assert len(paths) == 96
    assert all(path.startswith('./=') and os.path.isfile(path) for path in paths)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('embed MODEL crops -o MODEL', 'must end in .npz'),
        ('embed MODEL absent -o a.npz', 'not a folder'),
        ('embed a.onnx crops -o a.npz', "Give a run's model.safetensors"),
        ('search MODEL MODEL crops', 'not from `reidkit embed`'),
        ('search MODEL absent.npz crops', 'No such file'),
        ('cluster MODEL crops --eps 0.9', 'below 0.8'),
        ('export MODEL -o MODEL', 'must end in .onnx'),
        ('report crops', 'not the work folder of a finished run'),
        ('report crops --false-match-rate 5', 'between 0 and 1'),
    ],
)
def test_a_mistake_is_named(arguments, message, model, command):
    assert message in command(*arguments.replace('MODEL', model.name).split(), fails=True)
