import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from runs import short_runner, write_crops

from reidkit.datasets import HeldOut, ImageFolder, ImageLoader, ImageStore, Layout
from reidkit.errors import ReidkitError
from reidkit.evaluation import RetrievalMetric

NAMES = ['door/Zoë K/a 1.JPG', 'door/bob/b.png', 'yard/bob/c.jpeg']
EXPECTED = ['Zoë K', 'bob', 'bob'], ['door', 'door', 'yard']
CLEAN = """path,identity,camera
door/Zoë K/a 1.JPG,Zoë K,door
door/bob/b.png,bob,door
yard/bob/c.jpeg,bob,yard
"""


@pytest.fixture
def folder(tmp_path):
    for name in [*NAMES, '.hidden.jpg', '.git/x.jpg', 'notes.txt', 'door/bob/._b.png']:
        (tmp_path / 'crops' / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / 'crops' / name).write_text(name)
    return tmp_path / 'crops'


def fields(images):
    return images.ids.tolist(), images.cameras.tolist()


def from_table(folder, text):
    (folder.parent / 'table.csv').write_bytes(text if isinstance(text, bytes) else text.encode())
    return Layout(table=folder.parent / 'table.csv').read(folder)


def test_a_bare_folder_is_its_visible_images(folder):
    (folder / 'door/loop').symlink_to(folder)
    images = Layout().read(folder)
    assert images.paths == [str(folder / name) for name in NAMES]
    assert images.ids is images.cameras is images.modalities is None


@pytest.mark.parametrize(
    'layout',
    [
        Layout('camera/identity'),
        Layout(['*', 'identity'], r'^(?P<camera>\w+)/'),
        Layout(pattern='(?P<camera>[^/]+)/(?P<identity>[^/]+)/'),
    ],
)
def test_subfolders_and_patterns_name_the_fields(layout, folder):
    assert fields(layout.read(folder)) == EXPECTED
    assert layout.fields() == {'identity', 'camera'}


@pytest.mark.parametrize(
    'text',
    [
        CLEAN,
        '\ufeff' + CLEAN.replace('\n', '\r\n'),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(',', ';'),
        'sep=;\n' + CLEAN.replace(',', ';'),
        CLEAN.replace(',', '\t'),
        CLEAN.replace(',', ' , '),
        CLEAN.replace('/', '\\'),
        CLEAN.replace('path,identity,camera', '"File Name",ID,CAMERA_ID'),
        CLEAN.replace('camera', 'Camera Name'),
        'Crops, from March,\n\n' + CLEAN.replace('\n', '\n\n,,\n'),
        CLEAN.replace('\n', ',,\n') + 'yard/bob/c.jpeg,bob,yard',
        CLEAN.replace('door/Zoë K/a 1.JPG', 'DOOR/Zoe\u0308 K/A 1.jpg'),
        CLEAN.replace('door/bob/', '').replace('yard/bob', 'crops/yard/bob'),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text, folder):
    assert fields(from_table(folder, text)) == EXPECTED


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('', 'no header'),
        (CLEAN.partition('\n')[2], 'no header'),
        (CLEAN.encode('utf-16'), 'Save it as UTF-8'),
        (CLEAN.replace('b.png', 'd.png'), "line 3: there is no image 'door/bob/d.png'"),
        (CLEAN + 'door/bob/b.png,rob,door', 'line 5 contradicts'),
        (CLEAN.replace('bob,yard', 'bob,'), 'No camera is given for .*c.jpeg'),
        (CLEAN.replace('bob,yard', 'Smith, Bob,yard'), 'line 4 has more cells'),
        (CLEAN.replace('bob,yard', 'Bob,yard'), "both 'Bob' and 'bob'"),
        (CLEAN.replace(',door', ',1').replace(',yard', ',1.0'), "both '1' and '1.0'"),
        ('path,identity\nelsewhere.png,rex', 'no row for any image'),
        (CLEAN.replace('identity,camera', 'dog,place'), "It begins 'path,dog,place"),
        (CLEAN.replace('identity,camera', 'id,label'), 'Several columns'),
        (CLEAN.replace('camera', 'modality'), "has the modality 'door'"),
    ],
)
def test_an_ambiguous_table_is_refused(text, message, folder):
    with pytest.raises(ReidkitError, match=message):
        from_table(folder, text)


def test_an_id_that_numbers_the_rows_is_no_identity(folder):
    images = from_table(folder, 'id,file,cam\n1,a 1.JPG,door\n2,b.png,door\n3,c.jpeg,yard')
    assert images.ids is None and images.cameras.tolist() == EXPECTED[1]
    rows = '\n1,a 1.JPG,x\n2,b.png,y\n3,c.jpeg,y'
    assert from_table(folder, 'id,file,label' + rows).ids.tolist() == ['x', 'y', 'y']
    assert from_table(folder, 'identity,file,cam' + rows).ids.tolist() == ['1', '2', '3']
    assert from_table(folder, 'cam_id,file,camera_name' + rows).cameras.tolist() == ['1', '2', '3']


@pytest.mark.parametrize(
    ('layout', 'message'),
    [
        (Layout('camra'), "Did you mean 'camera'"),
        (Layout('*/*/identity'), 'is not in subfolders'),
        (Layout('camera', '(?P<camera>.)'), 'two ways'),
        (Layout(pattern='(?P<camera>'), 'no regular expression'),
        (Layout(pattern=r'(\d+)'), 'names no field'),
        (Layout(pattern=r'(?P<camera>\d)'), 'b.png does not fit'),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(layout, message, folder):
    with pytest.raises(ReidkitError, match=message):
        layout.read(folder)


def test_images_in_another_format_are_named(folder, capsys):
    (folder / 'phone.HEIC').touch()
    assert len(Layout().read(folder)) == 3
    assert 'left out: phone.HEIC' in capsys.readouterr().err


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(ReidkitError, match='holds no images'):
        Layout().read(tmp_path)
    with pytest.raises(ReidkitError, match='not a folder'):
        Layout().read(tmp_path / 'absent')


def test_some_labels_make_a_test_set_but_no_source(folder):
    from_table(folder, 'path,identity\nb.png,bob\nc.jpeg,rob')
    dataset = ImageFolder(folder.parent, 'crops', table='table.csv')
    assert dataset.train_set().ids is None
    assert dataset.test_set().images.ids.tolist() == ['bob', 'rob']


def test_copies_count_once_and_no_image_finds_itself(folder):
    shutil.copy(folder / NAMES[1], folder / 'yard/bob/copy.png')
    dataset = ImageFolder(folder, subfolders='*/identity')
    assert len(dataset.train_set()) == 3
    features = np.array([[1, 1], [1, 0], [0, 1]])  # Zoë lies between the two of Bob
    scores = RetrievalMetric()(features, dataset.test_set())['standard']
    assert (scores['mAP'], scores['rank1'], scores['skipped_queries']) == (50, 0, 1)
    split = ImageFolder(folder, query='yard', pattern='(?P<identity>.)').test_set()
    (trial,) = split.protocols['standard']
    assert split.images.select(trial.gallery).paths == [str(folder / NAMES[0])]


def test_one_class_is_source_target_and_test_set(tmp_path):
    write_crops(tmp_path / 'labelled', 'person {identity}/{number}.png')
    write_crops(tmp_path / 'flat', '{number}.png', domain=1)
    labelled = dict(_delete_=True, type='ImageFolder', folder='labelled', subfolders='identity')
    options = {'streams.source.dataset': labelled, 'test.dataset': labelled, 'data_root': tmp_path}
    options['streams.target.dataset'] = dict(_delete_=True, type='ImageFolder', folder='flat')
    results = short_runner('spcl_demo', tmp_path / 'run', options, epochs=1).train()
    assert results['train_data']['source']['identities'] == results['test_data']['identities'] == 12
    assert 'identities' not in results['train_data']['target']


def test_held_out_identities_are_never_trained_on():
    dataset = HeldOut('.', dict(type='SyntheticPeople', train_identities=20), 5, 10)
    trained, tested = set(dataset.train_set().ids), set(dataset.test_set().images.ids)
    assert (len(trained), len(tested), trained & tested) == (10, 5, set())
    assert max(trained | tested) < 20
    with pytest.raises(ReidkitError, match='from 20'):
        HeldOut('.', dict(type='SyntheticPeople', train_identities=20), 15, 10)


def test_every_kind_of_image_loads_upright_and_in_its_colours(tmp_path):
    pixels = np.zeros((64, 32, 3), np.uint8)
    pixels[:32], pixels[32:] = (200, 40, 40), (40, 40, 200)
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[0x0112] = 6  # stored on its side
    image.rotate(90, expand=True).save(tmp_path / 'turned.jpg', exif=exif, quality=98)
    image.convert('RGBA').save(tmp_path / 'alpha.png')
    image.convert('CMYK').save(tmp_path / 'print.jpg', quality=98)
    image.convert('P', dither=0, palette=1).save(tmp_path / 'palette.png')
    image.resize((300, 333)).save(tmp_path / 'large.webp', quality=98)
    image.save(tmp_path / 'scan.TIFF')
    loader, paths = ImageLoader((64, 32)), Layout().read(tmp_path).paths
    assert len(paths) == 6
    for path in paths:
        with Image.open(path) as opened:
            for loaded in (loader(path), loader(opened)):
                assert np.abs(loaded - pixels.astype(int)).mean() < 5, path


@pytest.mark.filterwarnings('ignore::PIL.Image.DecompressionBombWarning')
@pytest.mark.parametrize('side', [9_000, 12_000, 60_000])
def test_an_image_past_the_pixel_limit_is_refused_by_its_header(side, tmp_path):
    path = tmp_path / 'huge.png'
    Image.new('L', (1, 1)).save(path)
    contents = bytearray(path.read_bytes())
    contents[16:24] = struct.pack('>II', side, side)
    contents[29:33] = struct.pack('>I', zlib.crc32(contents[12:29]))
    path.write_bytes(contents)
    with pytest.raises(ReidkitError, match=r'huge\.png has more than 80,000,000 pixels'):
        ImageStore([str(path)], ImageLoader((8, 8)))


def test_an_image_that_only_opencv_refuses_is_unreadable(tmp_path):
    Image.new('L', (2**20 + 1, 1)).save(tmp_path / 'line.bmp')
    assert ImageLoader((8, 8)).readable([str(tmp_path / 'line.bmp')]) == [None]
