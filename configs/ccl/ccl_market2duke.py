# Isobe et al., "Towards Discriminative Representation Learning for Unsupervised Person
# Re-identification", ICCV 2021: CCL + PDA + FA.
_base_ = ['../_base_/common.py', '../_base_/losses.py']

model = dict(
    type='CCLModel',
    delta=0.1,
    gamma=0.7,
    encoder=dict(last_stride=1, pooling='avg', neck=True, bn_group_size=16),
    memory=dict(type='QueueMemory', size=1024),
    losses=_base_._ccl_losses,
)

_sampler = dict(type='CameraAwareSampler', identities=16, instances=4)
_augment = dict(
    flip=dict(type='RandomFlip', probability=0.5),
    rotate=dict(type='RandomRotation', probability=0.5, degrees=10),
    crop=dict(type='RandomCrop', padding=10),
)
streams = dict(
    source=dict(dataset=dict(type='Market1501'), sampler=dict(_sampler), augment=dict(_augment)),
    target=dict(
        dataset=dict(type='DukeMTMCreID'),
        sampler=dict(_sampler),
        augment=dict(_augment, erase=dict(type='RandomErasing', probability=0.5), _delete_=True),
        clusterer=dict(type='JaccardDBSCAN', k1=30, k2=6, eps=0.6, min_samples=4),
    ),
)
test = dict(dataset=dict(type='DukeMTMCreID'))
hooks = dict(
    weighting=dict(
        type='ProgressiveDomainWeightHook', policy='step', start=20, end=50, weights=(0.8, 0.5, 0.2)
    ),
    refresh=dict(type='PseudoLabelRefreshHook'),
    teacher=dict(type='MomentumEncoderHook', momentum=0.99),
)

train_cfg = dict(max_epochs=80, iters_per_epoch=400)
optim_wrapper = dict(optimizer=dict(type='Adam', lr=3.5e-4, weight_decay=5e-4))
