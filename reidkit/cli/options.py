"""Read ``--cfg-options`` and ``--seed``."""

import ast
from argparse import Namespace
from typing import Any

from mmengine.config import DictAction

from reidkit.errors import ReidkitError


def overrides(args: Namespace) -> dict[str, Any]:
    seed = {} if args.seed is None else {'randomness.seed': args.seed}
    return dict(map(parse_option, args.cfg_options)) | seed


def parse_option(option: str) -> tuple[str, Any]:
    key, equals, text = option.partition('=')
    if not equals:
        raise ReidkitError(f"--cfg-options takes KEY=VALUE, not '{option}'.")
    try:
        # mmengine's syntax has no dicts, so those are read as Python literals.
        return key, ast.literal_eval(text) if '{' in text else DictAction._parse_iterable(text)
    except (AssertionError, SyntaxError, ValueError) as error:
        raise ReidkitError(f"Cannot read the value in '{option}'.") from error
