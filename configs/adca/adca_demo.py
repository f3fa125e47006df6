# ADCA on the synthetic set, two of whose four cameras are infrared.
_base_ = '../_base_/demo.py'

model = dict(
    type='CrossModalModel',
    encoder=dict(type='TwoStemEncoder'),
    memory=dict(type='ClusterMemory', temperature=0.2, momentum=0.1),
    losses=dict(contrast=dict(type='CrossEntropyLoss', on='memory')),
)

_dataset = dict(type='SyntheticPeople', infrared=True, train_identities=64, images_per_identity=24)
_clusterer = dict(type='JaccardDBSCAN', k1=12, k2=4, eps=0.55, min_samples=4)
_augment = _base_.streams.target.augment
streams = dict(
    _delete_=True,
    visible=dict(
        dataset=dict(_dataset),
        modality='visible',
        sampler=dict(type='CameraAwareSampler', identities=16, instances=2, views=2),
        augment=dict(_augment, channels=dict(type='RandomChannelCopy', view=2)),
        clusterer=dict(_clusterer),
    ),
    infrared=dict(
        dataset=dict(_dataset),
        modality='infrared',
        sampler=dict(type='CameraAwareSampler', identities=16, instances=4),
        augment=dict(_augment, channels=dict(type='RandomChannelCopy')),
        clusterer=dict(_clusterer),
    ),
)
test = dict(dataset=dict(_dataset))
hooks = dict(
    refresh=dict(type='PseudoLabelRefreshHook'),
    cross_modal=dict(type='CrossModalAggregationHook', start=8),
)
train_cfg = dict(max_epochs=20, iters_per_epoch=20)
# From random weights, stems that learn at full speed part before the trunk has tied them together.
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(stems=dict(lr_mult=0.02))))
