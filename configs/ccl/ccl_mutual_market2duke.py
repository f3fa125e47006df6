# The paper's strongest variant, "Ours*": two networks that also teach each other, as in MMT.
_base_ = 'ccl_market2duke.py'

model = dict(mutual=True, losses=_base_._mmt_losses)
streams = dict(source=dict(twin='other_images'), target=dict(twin='same_images'))
