"""The error for mistakes that a user can fix, and the checks that raise it most often."""

import difflib
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any


class ReidkitError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to ``name``, or all of them if none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    nearest = nearest or [it for it in by_lower_case if name and it.startswith(name.lower())]
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f'Choose from: {", ".join(sorted(by_lower_case.values())) or "(nothing)"}.'


def some_of(names: Sequence[str], most: int = 10) -> str:
    rest = f' and {len(names) - most} more' if len(names) > most else ''
    return ', '.join(names[:most]) + rest


def require_choice(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        raise ReidkitError(f"There is no {what} '{name}'. {suggest(str(name), known)}")


def require_within(owner: object, low: float, high: float, /, **settings: Any) -> None:
    """Each of ``owner``'s settings is a number from ``low`` to ``high``."""
    span = f'be at least {low}' if high == math.inf else f'lie in [{low}, {high}]'
    _require(owner, settings, span, lambda it: low <= it <= high)


def require_positive(owner: object, /, **settings: Any) -> None:
    _require(owner, settings, 'be positive', lambda it: it > 0)


def require_whole(owner: object, least: int, /, **settings: Any) -> None:
    def fits(value: Any) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

    _require(owner, settings, f'be a whole number of at least {least}', fits)


def _require(owner: object, settings: dict, rule: str, fits: Callable[[Any], bool]) -> None:
    where = f'{owner}.' if isinstance(owner, str) else f'{type(owner).__name__}: '
    for name, value in settings.items():
        with suppress(TypeError):  # no number
            if fits(value):
                continue
        raise ReidkitError(f'{where}{name} must {rule}, not {value!r}.')
