"""A student with a momentum teacher and, for mutual teaching (MMT), a second such pair."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmengine.optim import OptimWrapper
from torch import Tensor, nn

from reidkit.errors import ReidkitError
from reidkit.models.encoder import Encoder
from reidkit.models.layers import Classifier, gather_batch
from reidkit.models.reid_model import Extractor, Outputs, ReIDModel
from reidkit.registry import MODELS
from reidkit.structures import Batch, LabelRecord

_TAUGHT = ('pooled', 'unit', 'classifier')


@MODELS.register_module()
class MeanTeacherModel(ReIDModel):
    """A student with a teacher, which ``MomentumEncoderHook`` moves. The teacher is tested.

    The teacher sees the target stream only, in training mode, so that its BN statistics describe
    the target. Losses there can be computed on 'teacher_pooled', 'teacher_unit' and
    'teacher_classifier'.

    Args:
        target: The name of the target stream.
        mutual: Train a second student and teacher on each batch's twin. 'peer_pooled',
            'peer_unit' and 'peer_classifier' are then the outputs of the other pair's teacher.
        fresh_optimiser: Forget the optimiser's state whenever the target is relabelled.
    """

    OUTPUTS = (*ReIDModel.OUTPUTS, *(f'{of}_{it}' for of in ('teacher', 'peer') for it in _TAUGHT))

    def __init__(
        self,
        target: str = 'target',
        mutual: bool = False,
        fresh_optimiser: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.target, self.fresh_optimiser = target, fresh_optimiser
        self._check_teaching(mutual)
        self.teacher_is_moved = False  # the hook that moves it says so
        self.teacher: Encoder = copy.deepcopy(self.encoder).requires_grad_(False)
        self.teacher_classifier: Classifier | None = None
        if target in self.classifiers:
            self.teacher_classifier = copy.deepcopy(self.classifiers[target]).requires_grad_(False)
        self.add_heads()
        self.peer: MeanTeacherModel | None = None
        if mutual:
            self.peer = copy.deepcopy(self)
            self.peer.classifiers = self.new_classifiers('classifier', self.encoder.dim)

    def add_heads(self) -> None:
        """Where a subclass adds modules that the peer needs too."""

    @property
    def pairs(self) -> list['MeanTeacherModel']:
        return [self] if self.peer is None else [self, self.peer]

    @property
    def test_encoder(self) -> Encoder:
        return self.teacher

    def check_stream(self, name: str, sampler: Any, twin: str | None) -> None:
        super().check_stream(name, sampler, twin)
        wanted = ['same_images'] if name == self.target else ['other_images', 'same_images']
        if self.peer is not None and twin not in wanted:
            raise ReidkitError(f"Mutual teaching needs streams.{name}.twin='{wanted[0]}'.")

    def stream_features(self, stream: str, extract: Extractor) -> np.ndarray:
        total = sum(pair.teacher_features(stream, extract) for pair in self.pairs)
        return total / np.linalg.norm(total, axis=1, keepdims=True).clip(min=1e-12)

    def teacher_features(self, stream: str, extract: Extractor) -> np.ndarray:
        return extract(self.teacher)

    def rebuild(self, stream: str, record: LabelRecord) -> list[nn.Parameter]:
        stale = super().rebuild(stream, record)
        if self.peer is not None:
            stale += self.peer.rebuild(stream, record)
        if stream != self.target or self.streams[stream] is not None:
            return stale
        if self.teacher_classifier is not None:
            self.teacher_classifier.rebuild(record)
        return list(self.parameters()) if self.fresh_optimiser else stale

    def forward(self, batches: Mapping[str, Batch]) -> dict[str, Outputs]:
        outputs = super().forward(batches)
        if self.target in outputs:
            outputs[self.target] |= self._teacher_outputs(batches[self.target].images)
        return outputs

    @torch.no_grad()
    def _teacher_outputs(self, images: Tensor) -> Outputs:
        taught = self.teacher.finish(*self.teacher.fuse([gather_batch(self.teacher.pool(images))]))
        outputs = dict(teacher_pooled=taught.pooled, teacher_unit=taught.unit)
        if self.teacher_classifier is not None:
            outputs['teacher_classifier'] = self.teacher_classifier(taught.neck)
        return outputs

    def train_step(
        self, batches: Mapping[str, Batch], optim_wrapper: OptimWrapper
    ) -> dict[str, Tensor]:
        if not self.teacher_is_moved:
            raise ReidkitError(
                'The teacher would never learn: add a MomentumEncoderHook to `hooks`.'
            )
        if self.peer is None:
            return super().train_step(batches, optim_wrapper)
        twins: dict[str, Any] = {stream: batch.twin for stream, batch in batches.items()}
        ours, theirs = self(batches), self.peer(twins)
        if self.target in ours:
            for student, other in ((ours, theirs), (theirs, ours)):
                lessons = {f'peer_{it}': other[self.target].get(f'teacher_{it}') for it in _TAUGHT}
                student[self.target] |= lessons
        for name, term in self.losses.items():  # hooks set this pair's only
            self.peer.losses[name].weight = term.weight
        first, second = self.compute_losses(batches, ours), self.peer.compute_losses(twins, theirs)
        optim_wrapper.update_params(first['loss'] + second['loss'])
        self.update_memories(batches, ours)
        self.peer.update_memories(twins, theirs)
        return {name: (first[name] + second[name]).detach() for name in first}

    @torch.no_grad()
    def follow_students(self, momentum: float) -> None:
        """Move the teachers' parameters, but not their BN statistics."""
        for teacher, student in self._followers():
            torch._foreach_lerp_([*teacher.parameters()], [*student.parameters()], 1 - momentum)

    def copy_students(self) -> None:
        for teacher, student in self._followers():
            teacher.load_state_dict(student.state_dict())

    def _followers(self) -> list[tuple[nn.Module, nn.Module]]:
        followers: list[Any] = [(pair.teacher, pair.encoder) for pair in self.pairs]
        if self.teacher_classifier is not None:
            followers += [(it.teacher_classifier, it.classifiers[self.target]) for it in self.pairs]
        return followers

    def _check_teaching(self, mutual: bool) -> None:
        self.require_stream(self.target)
        for output in MeanTeacherModel.OUTPUTS[len(ReIDModel.OUTPUTS) :]:
            if not (users := self.streams_using(output)):
                continue
            if users != [self.target]:
                raise ReidkitError(f"A loss on '{output}' needs stream='{self.target}'.")
            if output.startswith('peer') and not mutual:
                raise ReidkitError(f"A loss on '{output}' needs model.mutual=True.")
            if output.endswith('classifier') and self.target not in self.classifiers:
                raise ReidkitError(f"A loss on '{output}' needs one on 'classifier' too.")
