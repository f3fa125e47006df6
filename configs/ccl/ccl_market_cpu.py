# The Market-CPU protocol (docs/results.md), with CUHK03 as the source. It departs from the paper
# in backbone, input size and length.
_base_ = 'ccl_market2duke.py'

model = dict(encoder=dict(backbone='resnet18.tv_in1k', input_size=(128, 64)))
streams = dict(
    source=dict(dataset=dict(type='CUHK03NP')), target=dict(dataset=dict(type='Market1501'))
)
test = dict(dataset=dict(type='Market1501'))
# 7 epochs see the source and 5 the target.
hooks = dict(weighting=dict(start=4, end=7))
train_cfg = dict(max_epochs=9, iters_per_epoch=80)
