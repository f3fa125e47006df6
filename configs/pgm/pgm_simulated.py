# PGM at a budget for two cores, on the set that tools/benchmarks/simulate_infrared.py writes.
_base_ = ['../adca/adca_simulated.py', '../_base_/pgm.py']

model = dict(memory=dict(momentum=0.2), losses=_base_._cross_losses)
streams = dict(
    visible=dict(
        augment=dict(_delete_=True, jitter=_base_._jitter, **_base_.streams.visible.augment)
    )
)
hooks = dict(cross_modal=dict(type='ProgressiveMatchingHook'))
