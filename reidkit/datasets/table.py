"""A CSV table of images' identities, cameras and modalities, as spreadsheets save it."""

import csv
import io
import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reidkit.errors import ReidkitError
from reidkit.files import read_text

_HEADINGS = {
    'path': ('path', 'file', 'filename', 'file name', 'file path', 'image', 'image path'),
    'identity': ('identity', 'label', 'id', 'person id', 'pid'),
    'camera': ('camera', 'cam', 'camera id', 'camid', 'cam id', 'camera no', 'camera number'),
    'modality': ('modality',),
}
_LAST_RESORTS = {'camera': ('camera name',)}
_PLAIN_NUMBER = re.compile(r'^0*(\d+)(?:\.0+)?$')


def read_table(table: Path, folder: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """Each field's value for the images ``names`` under ``folder``, or '' where it has none.

    A row gives a path from the folder or from the table, or a file name that only one image has.
    """
    keys = [_key(folder / name) for name in names]
    places = {key: index for index, key in enumerate(keys)}
    file_names = [key.rpartition('/')[2] for key in keys]
    repeats = Counter(file_names)
    places |= {_key(folder / it): at for at, it in enumerate(file_names) if repeats[it] == 1}
    found: dict[int, dict[str, str]] = {}
    strays = []
    for where, row in _rows(table):
        path = row.pop('path').replace('\\', '/')
        candidates = folder / path, table.parent / path
        index = next((places[key] for key in map(_key, candidates) if key in places), None)
        if index is not None:
            if found.setdefault(index, row) != row:
                raise ReidkitError(f'{where} contradicts an earlier row for {path}.')
        elif repeats[_folded(path)] > 1:
            raise ReidkitError(f'{where}: several images are named {path}, so give its subfolder.')
        elif not any(map(os.path.isfile, candidates)):  # a table may cover other folders too
            strays.append(f"{where}: there is no image '{path}' in {folder}.")
    if not found:
        raise ReidkitError(f'{table} has no row for any image in {folder}.')
    if strays:
        raise ReidkitError(strays[0])
    fields = next(iter(found.values()))
    for field in fields.keys() - {'modality'}:
        _require_one_spelling({row[field] for row in found.values()}, table)
    return {it: [found.get(at, {}).get(it, '') for at in range(len(names))] for it in fields}


def table_fields(table: Path) -> set[str]:
    return {field for _, row in _rows(table)[:1] for field in row} - {'path'}


def _require_one_spelling(values: set[str], table: Path) -> None:
    spellings: dict[str, str] = {}
    for value in sorted(values):
        plain = _PLAIN_NUMBER.sub(r'\1', _folded(value))
        if (first := spellings.setdefault(plain, value)) != value:
            raise ReidkitError(
                f"{table} has both '{first}' and '{value}'. Spell them alike if they are one, and "
                'otherwise make them differ by more than letter case or zeros.'
            )


def _key(path: Path) -> str:
    return _folded(posixpath.normpath(path.absolute().as_posix()))


def _folded(text: str) -> str:
    """Windows ignores letter case, and macOS decomposes accents."""
    return unicodedata.normalize('NFC', text).casefold()


def _rows(table: Path) -> list[tuple[str, dict[str, str]]]:
    """Where each row is, and its cells by field."""
    try:
        headings, lines = _cells(table)
    except csv.Error as error:
        raise ReidkitError(f'{table} is not a CSV table: {error}.') from error
    if 'id' in headings and _counts_rows([it[headings.index('id')] for it in lines.values()]):
        headings[headings.index('id')] = ''
    columns = _columns(headings)
    for field, places in columns.items():
        if len(places) > 1:
            raise ReidkitError(
                f"Several columns of {table} could be the {field}. Name one '{field}'."
            )
    rows = [
        (where, {field: cells[at] for field, (at,) in columns.items()})
        for where, cells in lines.items()
    ]
    return [(where, row) for where, row in rows if any(row.values())]


def _cells(table: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The headings, whose line tells the separator, and the filled rows under them."""
    text = io.StringIO(read_text(table))
    for header_line, line in enumerate(text, 1):
        for separator in ',;\t':
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            headings = [it.strip().casefold().replace('_', ' ') for it in cells]
            if 'path' not in (columns := _columns(headings)) or len(columns) < 2:
                continue
            rows, lines = csv.reader(text, delimiter=separator, skipinitialspace=True), {}
            for cells in rows:
                where = f'{table}, line {header_line + rows.line_num}'
                cells = [it.strip() for it in cells] + [''] * len(headings)
                if any(cells[len(headings) :]):
                    raise ReidkitError(f'{where} has more cells than the header.')
                if any(cells):
                    lines[where] = cells
            return headings, lines
    raise ReidkitError(
        f"{table} has no header with a column 'path' and one of 'identity', 'camera' and "
        f"'modality'. Rename its columns. It begins {text.getvalue().lstrip()[:60]!r}."
    )


def _counts_rows(cells: list[str]) -> bool:
    counting = [[str(start + at) for at in range(len(cells))] for start in (0, 1)]
    return len(cells) > 2 and cells in counting


def _columns(headings: list[str]) -> dict[str, list[int]]:
    """The places of the headings that name each field best."""
    columns = {}
    for field, spellings in _HEADINGS.items():
        for accepted in ([field], spellings, _LAST_RESORTS.get(field, ())):
            if places := [at for at, name in enumerate(headings) if name in accepted]:
                columns[field] = places
                break
    return columns
