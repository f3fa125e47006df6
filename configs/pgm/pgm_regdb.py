# One split of ten. Add --all-splits to train them all and average the scores.
_base_ = 'pgm_sysu.py'

streams = dict(
    visible=dict(dataset=dict(type='RegDB'), clusterer=dict(eps=0.3)),
    infrared=dict(dataset=dict(type='RegDB'), clusterer=dict(eps=0.3)),
)
test = dict(dataset=dict(type='RegDB'))
train_cfg = dict(iters_per_epoch=100)
