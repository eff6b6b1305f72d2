# Gradient descent (MATLAB: traingd).
name: gd
lr: 0.01
lr_decay: 0.0  # the learning rate at epoch n is lr * exp(-lr_decay * n)
batch_size: 0  # rows per update; 0 is the full batch
