# Wu and Ye, "Unsupervised Visible-Infrared Person Re-Identification via Progressive Graph Matching
# and Alternate Learning", CVPR 2023.
_base_ = ['../adca/adca_sysu.py', '../_base_/pgm.py']

model = dict(memory=dict(momentum=0.2), losses=_base_._cross_losses)
streams = dict(
    visible=dict(
        augment=dict(_delete_=True, jitter=_base_._jitter, **_base_.streams.visible.augment),
    ),
)
hooks = dict(cross_modal=dict(type='ProgressiveMatchingHook'))
