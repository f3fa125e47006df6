# Yang et al., "Augmented Dual-Contrastive Aggregation Learning for Unsupervised Visible-Infrared
# Person Re-Identification", ACM MM 2022.
model = dict(
    type='CrossModalModel',
    encoder=dict(
        type='TwoStemEncoder',
        backbone='resnet50.tv_in1k',
        input_size=(288, 144),
        last_stride=1,
        pooling='fixed_gem',
        flip_average=True,
        # Each of the paper's four GPUs normalised 64 images of each stream together.
        bn_group_size=64,
    ),
    memory=dict(type='ClusterMemory', temperature=0.05, momentum=0.1),
    losses=dict(contrast=dict(type='CrossEntropyLoss', on='memory')),
)

_dataset = dict(type='SYSUMM01')
_clusterer = dict(type='JaccardDBSCAN', k1=30, k2=6, eps=0.6, min_samples=4)
_augment = dict(
    crop=dict(type='RandomCrop', padding=10),
    flip=dict(type='RandomFlip', probability=0.5),
    erase=dict(type='RandomErasing', probability=0.5, fill=(0.4914, 0.4822, 0.4465)),
)
streams = dict(
    visible=dict(
        dataset=dict(_dataset),
        modality='visible',
        sampler=dict(type='CameraAwareSampler', identities=8, instances=16, views=2),
        augment=dict(_augment, channels=dict(type='RandomChannelCopy', view=2)),
        clusterer=dict(_clusterer),
    ),
    infrared=dict(
        dataset=dict(_dataset),
        modality='infrared',
        sampler=dict(type='CameraAwareSampler', identities=16, instances=16),
        augment=dict(
            _augment, channels=dict(type='RandomChannelCopy', probability=0.75, grey=0.125)
        ),
        clusterer=dict(_clusterer),
    ),
)
test = dict(dataset=dict(_dataset), metric=dict(type='RetrievalMetric'))
hooks = dict(
    refresh=dict(type='PseudoLabelRefreshHook'),
    cross_modal=dict(type='CrossModalAggregationHook', start=50),
)

train_cfg = dict(max_epochs=100, iters_per_epoch=200)
optim_wrapper = dict(optimizer=dict(type='Adam', lr=3.5e-4, weight_decay=5e-4))
# The second stage repeats the first's schedule, so move these with `start`.
param_scheduler = dict(
    decay=dict(type='MultiStepLR', milestones=[20, 40, 70, 90], gamma=0.1),
    restart=dict(type='MultiStepLR', milestones=[50], gamma=100),
)
