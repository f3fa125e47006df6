# What PGM changes in ADCA, for its configs to take up.
_cross_losses = dict(
    to_infrared=dict(type='CrossModalLoss', on='unit', stream='visible', weight=0.25),
    to_visible=dict(type='CrossModalLoss', on='unit', stream='infrared', weight=0.25),
)
# It goes ahead of the crop, whose padding must stay black.
_jitter = dict(
    type='RandomColourJitter', view=2, brightness=0.5, contrast=0.5, saturation=0.5, hue=0.5
)
