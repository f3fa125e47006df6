_base_ = 'best_market.py'

streams = dict(target=dict(dataset=dict(type='MSMT17')))
test = dict(dataset=dict(type='MSMT17'))
train_cfg = dict(iters_per_epoch=400)
