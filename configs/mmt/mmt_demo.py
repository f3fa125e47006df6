# MMT, from one synthetic domain to another.
_base_ = ['../_base_/adaptation_demo.py', '../_base_/losses.py']

model = dict(
    type='MeanTeacherModel',
    mutual=True,
    fresh_optimiser=True,
    losses=_base_._mmt_losses,
)
streams = dict(source=dict(twin='other_images'), target=dict(twin='same_images'))
hooks = dict(
    weighting=dict(type='ProgressiveDomainWeightHook', policy='two_stage', start=7),
    teacher=dict(type='MomentumEncoderHook', momentum=0.9, warm_up=True),
)
train_cfg = dict(max_epochs=13)
