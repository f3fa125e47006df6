# CCL + PDA + FA, from one synthetic domain to another.
_base_ = ['../_base_/adaptation_demo.py', '../_base_/losses.py']

model = dict(
    type='CCLModel',
    delta=0.1,
    gamma=0.7,
    memory=dict(type='QueueMemory', size=256),
    losses=_base_._ccl_losses,
)
hooks = dict(
    weighting=dict(type='ProgressiveDomainWeightHook', start=8, end=11),
    teacher=dict(type='MomentumEncoderHook', momentum=0.9),
)
train_cfg = dict(max_epochs=20)
