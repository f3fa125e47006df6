"""Run one recipe on any number of processes."""

import os
import subprocess
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from mmengine.dist import all_reduce_params, get_dist_info, init_dist
from mmengine.optim import OptimWrapper
from torch import nn

from reidkit.errors import ReidkitError

_RANK_AND_SIZE = {'pytorch': ('RANK', 'WORLD_SIZE'), 'slurm': ('SLURM_PROCID', 'SLURM_NTASKS')}


def join_processes(launcher: str, timeout: int) -> None:
    """Form the process group: NCCL on GPUs and, where mmengine's launchers fail, gloo on CPUs."""
    if launcher == 'none' or dist.is_initialized():
        return
    if any(name not in os.environ for name in _RANK_AND_SIZE[launcher]):
        starter = 'tools/dist_train.sh or torchrun' if launcher == 'pytorch' else 'srun'
        raise ReidkitError(f'--launcher {launcher} is for processes started by {starter}.')
    if torch.cuda.is_available():
        local_rank = int(os.environ.get('LOCAL_RANK', os.environ.get('SLURM_LOCALID', 0)))
        if local_rank >= torch.cuda.device_count():
            raise ReidkitError(
                f'There are more processes than GPUs ({torch.cuda.device_count()}) on this node.'
            )
        init_dist(launcher, 'nccl', timeout=timeout)
        return
    if launcher == 'slurm' and 'MASTER_ADDR' not in os.environ:
        command = ['scontrol', 'show', 'hostname', os.environ['SLURM_NODELIST']]
        os.environ['MASTER_ADDR'] = subprocess.check_output(command, text=True).split()[0]
    os.environ.setdefault('MASTER_PORT', '29500')
    rank, size = (int(os.environ[name]) for name in _RANK_AND_SIZE[launcher])
    dist.init_process_group('gloo', rank=rank, world_size=size, timeout=timedelta(seconds=timeout))


def my_share(batch_size: int) -> slice:
    """The consecutive part of a global batch that this process holds."""
    rank, processes = get_dist_info()
    size = batch_size // processes
    return slice(rank * size, (rank + 1) * size)


def check_batches(samplers: Mapping[str, Any], bn_group_size: int | None, processes: int) -> None:
    """Refuse batches that cannot work, or that would work differently on ``processes``."""
    for name, sampler in samplers.items():
        group = bn_group_size or sampler.batch_size
        batch = f"Stream '{name}' has a batch of {sampler.identities} x {sampler.instances} images"
        batch += f' in {sampler.views} views' if getattr(sampler, 'views', 1) > 1 else ''
        if sampler.batch_size % group:
            raise ReidkitError(f'{batch}, which model.encoder.bn_group_size={group} must divide.')
        if group < 2 * sampler.instances:
            raise ReidkitError(
                f'{batch}, so a BN group of {group} holds under two identities, and normalising '
                'would erase what tells them apart. Raise model.encoder.bn_group_size or lower '
                f'streams.{name}.sampler.instances.'
            )
    groups = [it.batch_size // (bn_group_size or it.batch_size) for it in samplers.values()]
    workable = [n for n in range(1, min(groups) + 1) if all(count % n == 0 for count in groups)]
    if processes not in workable:
        sizes = ' and '.join(str(sampler.batch_size) for sampler in samplers.values())
        raise ReidkitError(
            f'{processes} processes cannot share batches of {sizes} in whole BN groups '
            f'(model.encoder.bn_group_size={bn_group_size}). '
            f'Process counts that work: {", ".join(map(str, workable))}.'
        )


def batch_norms(model: nn.Module) -> list[Any]:
    return [it for it in model.modules() if isinstance(it, nn.modules.batchnorm._BatchNorm)]


def average_norm_statistics(model: nn.Module) -> None:
    """Once an epoch is enough: running statistics are linear, and training does not read them."""
    statistics = [it for norm in batch_norms(model) for it in (norm.running_mean, norm.running_var)]
    all_reduce_params([it for it in statistics if it is not None], op='mean')


class AveragingOptimWrapper(OptimWrapper):
    """Averages the gradients over processes before each step.

    Unlike DistributedDataParallel, this lets heads change size or rest from one epoch to the next.
    """

    def step(self, **kwargs: Any) -> None:
        parameters = (it for group in self.optimizer.param_groups for it in group['params'])
        all_reduce_params([it.grad for it in parameters if it.grad is not None], op='mean')
        super().step(**kwargs)
