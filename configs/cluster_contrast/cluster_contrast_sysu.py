# ADCA's baseline: both modalities as one stream, with ADCA's input, features and batch of 512.
_base_ = 'cluster_contrast_market.py'

model = dict(
    encoder=dict(input_size=(288, 144), pooling='fixed_gem', flip_average=True, bn_group_size=128)
)
streams = dict(target=dict(dataset=dict(type='SYSUMM01'), sampler=dict(identities=32)))
test = dict(dataset=dict(type='SYSUMM01'))
