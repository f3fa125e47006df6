# The Market-CPU protocol (docs/results.md). A short run does better without the backbone's last
# stage, whose features are too particular to ImageNet, and with more steps of a smaller batch.
_base_ = 'best_market.py'

model = dict(
    encoder=dict(
        backbone='resnet18.tv_in1k',
        input_size=(128, 64),
        stages=(3,),
        stripes=4,
        bn_group_size=16,
    ),
    losses=dict(proxy=dict(weight=2.0)),
)
streams = dict(
    target=dict(
        sampler=dict(identities=8, instances=4), augment=dict(crop=dict(padding=5), erase=None)
    ),
)
train_cfg = dict(max_epochs=10, iters_per_epoch=200)
optim_wrapper = dict(optimizer=dict(lr=7e-4))
