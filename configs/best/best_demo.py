# The best recipe's parts on the synthetic set, from random weights.
_base_ = '../cluster_contrast/cluster_contrast_demo.py'

model = dict(
    encoder=dict(stages=(3,), stripes=4),
    losses=dict(proxy=dict(type='InterCameraProxyLoss', on=('unit', 'cameras'), weight=0.5)),
)
streams = dict(target=dict(clusterer=dict(k1='auto', eps='auto', centre_cameras=True)))
hooks = dict(statistics=dict(type='NormStatisticsHook', batches=8))
train_cfg = dict(max_epochs=10)
