"""Check settings against the signature that will receive them, so that no typo goes unnoticed."""

import inspect
import numbers
import types
import typing
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from mmengine.registry import Registry

from reidkit.errors import ReidkitError, suggest

# Dicts of parts by name, which a child config can add to, change, or switch off with None.
NAMED_PARTS = ('streams', 'augment', 'losses', 'hooks', 'param_scheduler')

_ACCEPTED = {
    int: numbers.Integral,
    float: numbers.Real,
    bool: int,
    str: str,
    tuple: (tuple, list),
    Sequence: (tuple, list),
    dict: Mapping,
    Mapping: Mapping,
    types.NoneType: types.NoneType,
}


def entries(collection: Any) -> Iterator[tuple[str, Any]]:
    """The named or listed parts of a config, without those that None switches off."""
    items = collection.items() if isinstance(collection, Mapping) else enumerate(collection or ())
    return ((str(name), entry) for name, entry in items if entry is not None)


def check_keys(
    settings: Any, known: Collection[str], where: str, hidden: Collection[str] = ()
) -> None:
    """The ``hidden`` keys are accepted, but never suggested."""
    if not isinstance(settings, Mapping):
        raise ReidkitError(f'{where} must be a dict of settings, not {settings!r}.')
    for key in settings:
        if key not in known:
            advice = suggest(str(key), [it for it in known if it not in hidden])
            raise ReidkitError(f"{where} has no setting '{key}'. {advice}")


def check_arguments(
    receiver: Callable, settings: Any, where: str, supplied: Collection[str] = ()
) -> None:
    """Refuse unknown, missing and mistyped arguments. The engine passes those in ``supplied``."""
    parameters, takes_any_keyword = _parameters(receiver)
    if not takes_any_keyword:
        check_keys(settings, parameters, where, hidden=supplied)
    for name, parameter in parameters.items():
        if name in settings:
            if not _fits(settings[name], parameter.annotation):
                expected = inspect.formatannotation(parameter.annotation)
                expected = expected.replace('collections.abc.Sequence', 'list')
                raise ReidkitError(f'{where}.{name} must be {expected}, not {settings[name]!r}.')
        elif parameter.default is parameter.empty and name not in supplied:
            raise ReidkitError(f"{where} needs the setting '{name}'.")


def check_component(
    cfg: Any,
    registry: Registry,
    where: str,
    supplied: Collection[str] = (),
    extras: Collection[str] = (),
) -> Callable:
    """Check ``dict(type=..., ...)`` and return its class. Its owner takes the ``extras`` keys."""
    if not isinstance(cfg, Mapping) or 'type' not in cfg:
        raise ReidkitError(f'{where} must be a dict with a type, not {cfg!r}.')
    component = cfg['type']
    if not callable(component):
        component = registry.get('.'.join(filter(None, [cfg.get('_scope_'), str(component)])))
    if not callable(component):
        raise ReidkitError(
            f"{where}: no {registry.name} named '{cfg['type']}' is registered. "
            f'{suggest(str(cfg["type"]), registry.module_dict)} '
            'A class of your own needs `custom_imports` or an installed plugin.'
        )
    parameters, takes_any_keyword = _parameters(component)
    not_arguments = ['type', '_scope_', *extras]
    if not takes_any_keyword:
        check_keys(_without(cfg, ['type', '_scope_']), [*parameters, *extras], where, supplied)
    check_arguments(component, _without(cfg, not_arguments), where, supplied)
    return component


def _without(settings: Mapping, keys: Collection[str]) -> dict:
    return {key: value for key, value in settings.items() if key not in keys}


def _parameters(receiver: Callable) -> tuple[dict[str, inspect.Parameter], bool]:
    """Named parameters, following ``**kwargs`` to base classes, and whether any name is taken."""
    found: dict[str, inspect.Parameter] = {}
    for level, owner in enumerate(
        receiver.__mro__[:-1] if inspect.isclass(receiver) else [receiver]
    ):
        if level and '__init__' not in vars(owner):
            continue
        listed = inspect.signature(typing.cast(Callable, owner)).parameters.values()
        for parameter in listed:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                # A subclass may fill in its base's arguments itself.
                optional = parameter.replace(default=None) if level else parameter
                found.setdefault(parameter.name, optional)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in listed):
            return found, False
    return found, True


def _fits(value: Any, annotation: Any) -> bool:
    """False only if the annotation is made of plain types and the value is none of them."""
    origin = typing.get_origin(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, option) for option in typing.get_args(annotation))
    if origin is tuple and isinstance(value, tuple | list):
        items = typing.get_args(annotation)
        return ... in items or (len(value) == len(items) and all(map(_fits, value, items)))
    return isinstance(value, _ACCEPTED.get(origin or annotation, object))  # type: ignore[arg-type]
