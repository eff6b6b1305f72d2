# An adaptive learning rate with momentum (traingdx).
name: adaptive_momentum
lr: 0.01
mc: 0.9             # momentum: the fraction of the previous step that is kept
lr_inc: 1.05        # after a step that lowers the error
lr_dec: 0.7         # after a rejected step
max_perf_inc: 1.04  # a step that multiplies the error by more is rejected
