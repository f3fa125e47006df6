# The single-stream baseline of adca_simulated, with the same network and number of images.
_base_ = 'cluster_contrast_sysu.py'

model = dict(
    encoder=dict(
        backbone='resnet18.tv_in1k', input_size=(128, 64), flip_average=False, bn_group_size=32
    )
)
streams = dict(
    target=dict(
        sampler=dict(identities=16, instances=4),
        augment=dict(crop=dict(padding=5)),
        clusterer=dict(k1=15, k2=4),
    )
)
hooks = dict(statistics=dict(type='NormStatisticsHook'))
train_cfg = dict(max_epochs=26, iters_per_epoch=50)
