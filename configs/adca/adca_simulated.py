# ADCA at a budget for two cores, on the set that tools/benchmarks/simulate_infrared.py writes.
_base_ = 'adca_sysu.py'

model = dict(
    encoder=dict(
        backbone='resnet18.tv_in1k', input_size=(128, 64), flip_average=False, bn_group_size=16
    )
)
# Its people have a third of the images that SYSU-MM01's have.
_small = dict(augment=dict(crop=dict(padding=5)), clusterer=dict(k1=15, k2=4))
streams = dict(
    visible=dict(_small, sampler=dict(identities=8, instances=2)),
    infrared=dict(_small, sampler=dict(identities=8, instances=4)),
)
hooks = dict(statistics=dict(type='NormStatisticsHook'), cross_modal=dict(start=3))
train_cfg = dict(max_epochs=26, iters_per_epoch=50)
param_scheduler = dict(decay=dict(milestones=[24]), restart=None)
