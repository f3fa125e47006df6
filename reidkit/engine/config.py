"""Read a config file and apply overrides to it."""

import ast
import copy
import functools
import importlib
import os
import pprint
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from reidkit.engine.schema import DEFAULTS, check_config
from reidkit.errors import ReidkitError, suggest
from reidkit.settings import NAMED_PARTS, check_keys
from reidkit.shipped import CONFIG_ROOT, shipped_configs

_READING_ADVICE: dict[type, str] = {
    FileNotFoundError: "\nA shipped base looks like '{{$REIDKIT_CONFIGS:}}/hct/hct_market.py'.",
    ModuleNotFoundError: "\nImport your own module by custom_imports = dict(imports=['name']).",
}


class OrderedConfig(Config):
    """mmengine sorts the keys when it writes a config, which would reorder transforms and hooks."""

    @property
    def pretty_text(self) -> str:
        text = ''.join(
            f'{key} = {pprint.pformat(value, width=100, sort_dicts=False)}\n'
            for key, value in self.to_dict().items()
        )
        return text.replace('{{', r'{\x7b')  # in a folder's name, mmengine would see a variable


def load_config(source: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """The checked config in a file or under a shipped name, with dotted ``options`` applied."""
    path = _locate(source)
    settings = copy.deepcopy(DEFAULTS) | {'work_dir': str(Path('work_dirs', path.stem))}
    for key, value in _read(path).items():
        if not key.startswith('_'):
            both_dicts = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if both_dicts else value
    return with_options(Config(settings, filename=str(path), cfg_text=' '), options or {})


def with_options(cfg: Config, options: Mapping[str, Any]) -> Config:
    """A checked copy of a config, with dotted ``options`` applied."""
    cfg = copy.deepcopy(cfg)
    for key, value in options.items():
        _override(cfg, key, value)
    cfg = OrderedConfig(_tidied(cfg.to_dict()), filename=cfg.filename, cfg_text=' ')
    _import_custom_modules(cfg.custom_imports, Path(cfg.filename).parent)
    check_config(cfg)
    return cfg


def _locate(source: str | Path) -> Path:
    path, shipped = Path(source).expanduser(), shipped_configs()
    if path.is_file():
        return path
    if str(source) in shipped:
        return shipped[str(source)]
    raise ReidkitError(
        f"'{source}' is neither a file nor a shipped config. {suggest(path.stem, shipped)}"
    )


def _read(path: Path) -> dict[str, Any]:
    # mmengine's `package::path` is for OpenMMLab's packages only, so ours go by a variable.
    os.environ['REIDKIT_CONFIGS'] = CONFIG_ROOT.as_posix()
    try:
        settings = Config.fromfile(path, import_custom_modules=False, lazy_import=False).to_dict()
    except Exception as error:  # a config is a program, and may fail in any way
        advice = _READING_ADVICE.get(type(error), '')
        raise ReidkitError(
            f'Cannot read {path}: {type(error).__name__}: {error}{advice}'
        ) from error
    switched_off = list(_switched_off(settings))
    if switched_off and (bases := [_read(base) for base in _bases(path)]):
        for key in switched_off:
            _check_part_exists(key, *bases)
    return settings


def _bases(path: Path) -> Iterator[Path]:
    for statement in ast.parse(path.read_bytes()).body if path.suffix == '.py' else ():
        match statement:
            case ast.Assign(targets=[ast.Name(id='_base_')], value=value):
                names = ast.literal_eval(value)
                for name in [names] if isinstance(names, str) else names:
                    yield path.parent / name.replace('{{$REIDKIT_CONFIGS:}}', str(CONFIG_ROOT))


def _switched_off(settings: Mapping, path: tuple[str, ...] = ()) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _switched_off(value, (*path, str(key)))
        elif value is None and path and path[-1] in NAMED_PARTS:
            yield '.'.join([*path, key])


def _check_part_exists(key: str, *configs: Any) -> None:
    """Switching off a part under a mistyped name would otherwise pass unnoticed."""
    *path, name = key.split('.')
    parts = (functools.reduce(lambda it, step: it.get(step) or {}, path, cfg) for cfg in configs)
    check_keys({name: None}, [known for each in parts for known in each], '.'.join(path))


def _override(cfg: Config, key: str, value: Any) -> None:
    if key.startswith('_'):
        raise ReidkitError(
            f"'{key}' would be a helper variable, and those are used up when the file is read. "
            'Override the setting that it feeds.'
        )
    *path, name = key.split('.')
    for off in _switched_off({name: value}, tuple(path)):
        _check_part_exists(off, cfg)
    try:
        cfg.merge_from_dict({key: value})
    except (KeyError, TypeError) as error:
        raise ReidkitError(f"Cannot set '{key}': {error.args[0]}") from error


def _tidied(value: Any) -> Any:
    """Paths as text, and without a `_delete_` that found nothing to replace."""
    if isinstance(value, dict):
        return {key: _tidied(item) for key, item in value.items() if key != '_delete_'}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _import_custom_modules(custom_imports: Any, config_folder: Path) -> None:
    check_keys(custom_imports, ['imports', 'allow_failed_imports'], 'custom_imports')
    names = custom_imports.get('imports') or []
    for name in names if isinstance(names, list | tuple) else [names]:
        # Unlike `python`, an installed command does not look in the current folder.
        sys.path += [it for it in (str(config_folder.resolve()), os.getcwd()) if it not in sys.path]
        try:
            importlib.import_module(str(name))
        except ImportError as error:
            if not custom_imports.get('allow_failed_imports'):
                raise ReidkitError(
                    f"custom_imports cannot import '{name}': {error}. Install it, or put it in "
                    'the current folder or beside the config.'
                ) from error
