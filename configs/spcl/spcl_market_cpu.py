# The Market-CPU protocol (docs/results.md), with CUHK03 as the source. It departs from the paper
# in backbone, input size and length, and in the ways marked below.
_base_ = 'spcl_msmt2market.py'

# An epoch visits under half of the images, so the memory alone would be too stale to cluster.
model = dict(embed_again=True, encoder=dict(backbone='resnet18.tv_in1k', input_size=(128, 64)))
# While half of the images are outliers, they would fill three quarters of each batch.
streams = dict(source=dict(dataset=dict(type='CUHK03NP')), target=dict(keep_outliers=False))
hooks = dict(statistics=dict(type='NormStatisticsHook'))
train_cfg = dict(max_epochs=5, iters_per_epoch=80)
param_scheduler = dict(decay=dict(step_size=4))
