"""The points at which hooks are called, and the mistakes that would keep one from working."""

import logging

from mmengine.hooks import Hook
from mmengine.logging import print_log

from reidkit.errors import ReidkitError

_PHASES = ('run', 'train', 'train_epoch', 'train_iter', 'test', 'test_epoch')
POINTS = (
    *(f'{when}_{phase}' for phase in _PHASES for when in ('before', 'after')),
    'after_rebuild',
    'before_save_checkpoint',
    'after_load_checkpoint',
)


def check_hook(hook: object) -> None:
    kind = type(hook)
    if not isinstance(hook, Hook):
        raise ReidkitError(f'{kind.__name__} must be a subclass of mmengine.hooks.Hook.')
    if hasattr(hook, 'state_dict') and not hasattr(hook, 'load_state_dict'):
        raise ReidkitError(f'{kind.__name__} has a state_dict, so resuming needs load_state_dict.')
    for name in dir(kind):
        unknown = name.startswith(('before_', 'after_')) and name not in POINTS
        if unknown and getattr(kind, name) is not getattr(Hook, name, None):
            message = f'{kind.__name__}.{name} is never called. These are: {", ".join(POINTS)}.'
            print_log(message, 'current', logging.WARNING)
