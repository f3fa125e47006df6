import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from mmengine.hooks import Hook
from runs import miniature_config, short_runner
from spies import Recorder

from reidkit import ops
from reidkit.engine import TrainRunner
from reidkit.errors import ReidkitError
from reidkit.hooks import CrossModalAggregationHook

SIDES = 'visible', 'infrared'


@pytest.mark.parametrize(
    ('direction', 'visible', 'infrared'),
    [
        ('infrared', [0.1, 0.9], [0, 1]),
        ('visible', [1, 0], [0.9, 0.1]),
        ('mean', [0.5, 0.5], [0.5, 0.5]),
    ],
)
def test_aggregation_worked_example(direction, visible, infrared):
    rows = torch.eye(2), torch.eye(2)
    CrossModalAggregationHook(direction=direction).aggregate(*rows, (np.array([0]), np.array([1])))
    np.testing.assert_allclose(rows[0], [visible, [0, 1]], atol=1e-7)
    np.testing.assert_allclose(rows[1], [[1, 0], infrared], atol=1e-7)


class EpochStarts(Hook):
    priority = 'LOWEST'

    def __init__(self):
        self.records, self.rows, self.optimiser_states = [], [], []

    def after_rebuild(self, runner):
        self.records.append([copy.deepcopy(runner.streams[it].record) for it in SIDES])
        self.rows.append([runner.model.memories[it].rows.clone().numpy() for it in SIDES])
        self.optimiser_states.append(len(runner.optim_wrapper.optimizer.state))


def test_the_second_stage_moves_matched_visible_rows_with_a_new_optimiser(tmp_path):
    seen = EpochStarts()
    options = {'hooks.cross_modal.start': 2}
    epochs = short_runner('adca_demo', tmp_path, options, epochs=4, hooks=[seen]).train()['epochs']
    assert [bool(it) for it in seen.optimiser_states] == [False, True, False, True]
    for epoch, records, rows in zip(epochs, seen.records, seen.rows, strict=True):
        visible, infrared = (record.class_centres() for record in records)
        if epoch['epoch'] > 2:
            features, labels = zip(*((it.features, it.labels) for it in records), strict=True)
            ours, theirs = ops.greedy_matches(*ops.count_close_pairs(features, labels, 0.1))
            visible[ours] = 0.1 * visible[ours] + 0.9 * infrared[theirs]
            assert epoch['matched_pairs'] == len(ours) > 0
        np.testing.assert_allclose(np.vstack(rows), np.vstack([visible, infrared]), atol=1e-6)
    assert 'matched_pairs' in next(tmp_path.rglob('*.log')).read_text()


def test_the_second_stage_repeats_the_schedule(tmp_path):
    runner, rates = (
        TrainRunner(miniature_config('adca_sysu', tmp_path, {'train_cfg.max_epochs': 100})),
        [],
    )
    for _ in range(100):
        rates.append(runner.optim_wrapper.get_lr()['lr'][0])
        runner.optim_wrapper.step()
        for scheduler in runner.param_schedulers:
            scheduler.step()
    np.testing.assert_allclose(rates, [3.5e-4 * 0.1 ** (it // 20) for it in range(50)] * 2)


def test_no_pair_above_the_threshold_is_said_and_training_goes_on(tmp_path):
    results = short_runner('adca_demo', tmp_path, {'hooks.cross_modal.threshold': 1.0}).train()
    assert results['epochs'][1]['matched_pairs'] == 0
    assert 'nothing is aggregated' in next(tmp_path.rglob('*.log')).read_text()


def test_pgm_alternates_its_loss_and_moves_the_memory_that_it_reads(tmp_path):
    seen, recorder, units = EpochStarts(), Recorder(), []
    runner = short_runner('pgm_demo', tmp_path, epochs=3, iters=1, hooks=[seen, recorder])
    runner.model.register_forward_hook(
        lambda model, inputs, outputs: units.append([outputs[it]['unit'].detach() for it in SIDES])
    )
    epochs = runner.train()['epochs']
    terms = 'visible/to_infrared', 'infrared/to_visible'
    assert [[it[term] > 0 for term in terms] for it in epochs] == [[0, 0], [1, 0], [0, 1]]

    for epoch, side, other in [(1, 0, 1), (2, 1, 0)]:
        rows, step = seen.rows[epoch], recorder.steps[epoch]
        matches = torch.from_numpy(ops.progressive_matches(rows[0] @ rows[1].T)[side])
        targets, memory = matches[step['labels'][SIDES[side]]], torch.from_numpy(rows[other])
        loss = F.cross_entropy(units[epoch][side] @ memory.T / 0.2, targets)
        own = sum(epochs[epoch][f'{it}/contrast'] for it in SIDES)
        assert epochs[epoch]['loss'] == pytest.approx(own + 0.25 * loss.item())

        updates = (units[epoch][other], step['labels'][SIDES[other]]), (units[epoch][side], targets)
        for features, labels in updates:
            for label in labels.unique():
                members = features[labels == label]
                hardest = members[(members @ memory[label]).argmin()]
                memory[label] = F.normalize(0.2 * memory[label] + 0.8 * hardest, dim=0)
        torch.testing.assert_close(step['memories'][f'{SIDES[other]}.rows'], memory)


@pytest.mark.parametrize(
    ('demo', 'options', 'message'),
    [
        (
            'adca_demo',
            {'streams.infrared.clusterer.min_samples': 999},
            '0 class.*streams.infrared.clusterer',
        ),
        ('adca_demo', {'streams.infrared.dataset.infrared': False}, 'marks none as such'),
        ('adca_demo', {'streams.infrared.modality': None}, 'set streams.infrared.modality'),
        ('adca_demo', {'streams.infrared.modality': 'visible'}, 'one stream of each modality'),
        ('adca_demo', {'streams.infrared.sampler.identities': 8}, 'one size'),
        ('adca_demo', {'streams.visible.sampler.views': 1}, "sampler's `views` is 1"),
        ('adca_demo', {'test.dataset.infrared': False}, 'test.dataset does not say'),
        ('adca_demo', {'hooks.cross_modal.direction': 'visibel'}, "Did you mean 'visible'"),
        ('adca_demo', {'model.encoder.type': 'Encoder'}, 'TwoStemEncoder'),
        ('pgm_demo', {'model.losses.to_visible': None}, 'CrossModalLoss'),
    ],
)
def test_a_recipe_that_cannot_cross_modalities_is_refused(demo, options, message, tmp_path):
    with pytest.raises(ReidkitError, match=message):
        short_runner(demo, tmp_path, options).train()
    assert not list(tmp_path.glob('*.pth'))
