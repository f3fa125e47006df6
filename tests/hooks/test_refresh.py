import numpy as np
import torch
from mmengine.hooks import Hook
from runs import short_runner


def test_every_epoch_trains_on_the_clusters_of_its_own_model(tmp_path):
    seen = []

    class Compare(Hook):
        def after_rebuild(self, runner):
            stream = runner.streams['target']
            features = runner.extract(stream.store)
            np.testing.assert_array_equal(stream.record.features, features)
            seen.append(stream.clusterer(features, stream.cameras))
            np.testing.assert_array_equal(stream.record.labels, seen[-1])

    short_runner('cluster_contrast_demo', tmp_path, hooks=[Compare()]).train()
    assert (seen[0] != seen[1]).any()


def test_every_step_draws_its_own_augmentation(tmp_path):
    batches = []

    class RepeatOneBatch(Hook):
        def after_rebuild(self, runner):
            (plan,) = runner.streams['target']._plans
            plan[1:] = plan[0]

        def before_train_iter(self, runner, batch_idx, data_batch):
            batches.append(data_batch['target'])

    short_runner('cluster_contrast_demo', tmp_path, epochs=1, hooks=[RepeatOneBatch()]).train()
    assert torch.equal(batches[0].indices, batches[1].indices)
    assert not torch.equal(batches[0].images, batches[1].images)
