# Adam, on mini-batches.
name: adam
lr: 0.01
lr_decay: 0.0   # the learning rate at epoch n is lr * exp(-lr_decay * n)
beta1: 0.9
beta2: 0.999
eps: 1.0e-8
batch_size: 64  # rows per update; 0 is the full batch
