# The paper has no LLCM experiment, so these are its settings for SYSU-MM01.
_base_ = 'adca_sysu.py'

streams = dict(visible=dict(dataset=dict(type='LLCM')), infrared=dict(dataset=dict(type='LLCM')))
test = dict(dataset=dict(type='LLCM'))
