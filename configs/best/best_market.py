# Our own recipe (docs/methods/best.md): Cluster Contrast, rid of camera bias, with clustering
# settings chosen from the data.
_base_ = '../cluster_contrast/cluster_contrast_market.py'

model = dict(
    losses=dict(proxy=dict(type='InterCameraProxyLoss', on=('unit', 'cameras'), weight=0.5)),
)
streams = dict(target=dict(clusterer=dict(k1='auto', eps='auto', centre_cameras=True)))
hooks = dict(statistics=dict(type='NormStatisticsHook', batches=8))
param_scheduler = dict(decay=dict(_delete_=True, type='PolyLR', power=0.5, by_epoch=False))
