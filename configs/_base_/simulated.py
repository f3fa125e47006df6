# What the runs on simulated infrared share, so that they differ in method only: a budget for two
# cores, on a ResNet-18 cut to its third stage.
_encoder = dict(
    backbone='resnet18.tv_in1k',
    input_size=(128, 64),
    stages=(3,),
    stripes=4,
    last_stride=2,
    flip_average=False,
)
# Its people have a third of the images that SYSU-MM01's have.
_stream = dict(augment=dict(crop=dict(padding=5)), clusterer=dict(k1=15, k2=4, eps='auto'))
_length = dict(max_epochs=40, iters_per_epoch=25)
_optimiser = dict(optimizer=dict(lr=7e-4))
_schedule = dict(_delete_=True, decay=dict(type='PolyLR', power=0.5, by_epoch=False))
