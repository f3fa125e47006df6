# Ge et al., "Mutual Mean-Teaching: Pseudo Label Refinery for Unsupervised Domain Adaptation on
# Person Re-identification", ICLR 2020.
_base_ = ['../_base_/common.py', '../_base_/losses.py']

model = dict(
    type='MeanTeacherModel',
    mutual=True,
    fresh_optimiser=True,
    encoder=dict(last_stride=1, pooling='avg', neck=True, bn_group_size=16),
    losses=_base_._mmt_losses,
)
streams = dict(
    source=dict(
        dataset=dict(type='Market1501'),
        sampler=dict(type='CameraAwareSampler', identities=16, instances=4),
        augment=dict(flip=dict(type='RandomFlip'), crop=dict(type='RandomCrop', padding=10)),
        twin='other_images',
    ),
    target=dict(
        dataset=dict(type='DukeMTMCreID'),
        sampler=dict(type='CameraAwareSampler', identities=16, instances=4),
        clusterer=dict(type='JaccardDBSCAN', k1=30, k2=6, eps=0.6, min_samples=4),
        twin='same_images',
        forward_when_idle=True,
    ),
)
test = dict(dataset=dict(type='DukeMTMCreID'))
hooks = dict(
    weighting=dict(type='ProgressiveDomainWeightHook', policy='two_stage', start=20),
    refresh=dict(type='PseudoLabelRefreshHook'),
    teacher=dict(type='MomentumEncoderHook', momentum=0.999, warm_up=True),
)

# The 80 x 100 steps of pretraining are the first 20 epochs here. 40 of adaptation follow.
train_cfg = dict(max_epochs=60, iters_per_epoch=400)
optim_wrapper = dict(optimizer=dict(type='Adam', lr=3.5e-4, weight_decay=5e-4))
# These count steps, so move them with the length of pretraining.
# A ConstantLR gives the rate back at step `end - 1`.
param_scheduler = dict(
    warm_up=dict(type='LinearLR', start_factor=0.01, by_epoch=False, end=1000),
    first_cut=dict(type='ConstantLR', factor=0.1, by_epoch=False, begin=4000, end=8001),
    second_cut=dict(type='ConstantLR', factor=0.1, by_epoch=False, begin=7000, end=8001),
)
