# The single-stream baseline of adca_simulated, with the same network and number of images.
_base_ = ['cluster_contrast_sysu.py', '../_base_/simulated.py']

model = dict(encoder=dict(_base_._encoder, bn_group_size=32))
streams = dict(target=dict(_base_._stream, sampler=dict(identities=16, instances=4)))
hooks = dict(statistics=dict(type='NormStatisticsHook'))
train_cfg, optim_wrapper, param_scheduler = _base_._length, _base_._optimiser, _base_._schedule
