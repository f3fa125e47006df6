# The losses that MMT and CCL share between their paper configs and their demos.
_identity = dict(type='CrossEntropyLoss', on='classifier', smoothing=0.1)
_triplet = dict(type='TripletLoss', on='pooled', margin=None)
_hard = dict(
    source_identity=dict(_identity, stream='source'),
    source_triplet=dict(_triplet, stream='source'),
    identity=dict(_identity, stream='target'),
    triplet=dict(_triplet, stream='target'),
)

_ccl_losses = dict(
    _hard,
    fourier=dict(_identity, on='fourier', stream='target'),
    contrast=dict(
        type='QueueContrastiveLoss',
        on=('unit', 'teacher_unit', 'memory'),
        stream='target',
        temperature=0.07,
    ),
)
_mmt_losses = dict(
    _hard,
    identity=dict(_hard['identity'], weight=0.5),
    triplet=dict(_hard['triplet'], weight=0.2),
    soft_identity=dict(
        type='SoftCrossEntropyLoss',
        on=('classifier', 'peer_classifier'),
        stream='target',
        weight=0.5,
    ),
    soft_triplet=dict(
        type='SoftTripletLoss', on=('pooled', 'peer_pooled'), stream='target', weight=0.8
    ),
)
