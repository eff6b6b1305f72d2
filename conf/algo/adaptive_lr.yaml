# Gradient descent with an adaptive learning rate (traingda).
name: adaptive_lr
lr: 0.01
lr_inc: 1.05        # after a step that lowers the error
lr_dec: 0.7         # after a rejected step
max_perf_inc: 1.04  # a step that multiplies the error by more is rejected
