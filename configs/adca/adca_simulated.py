# ADCA on the set that tools/benchmarks/simulate_infrared.py writes.
_base_ = ['adca_sysu.py', '../_base_/simulated.py']

model = dict(encoder=dict(_base_._encoder, bn_group_size=16))
streams = dict(
    visible=dict(_base_._stream, sampler=dict(identities=8, instances=2)),
    infrared=dict(_base_._stream, sampler=dict(identities=8, instances=4)),
)
hooks = dict(statistics=dict(type='NormStatisticsHook'), cross_modal=dict(start=8))
train_cfg, optim_wrapper, param_scheduler = _base_._length, _base_._optimiser, _base_._schedule
