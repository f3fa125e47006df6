# PGM on the synthetic set, two of whose four cameras are infrared.
_base_ = ['../adca/adca_demo.py', '../_base_/pgm.py']

model = dict(memory=dict(momentum=0.2), losses=_base_._cross_losses)
hooks = dict(cross_modal=dict(type='ProgressiveMatchingHook'))
