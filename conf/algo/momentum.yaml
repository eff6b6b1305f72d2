# Gradient descent with momentum (traingdm).
name: momentum
lr: 0.01
mc: 0.9        # momentum: the fraction of the previous step that is kept
lr_decay: 0.0  # the learning rate at epoch n is lr * exp(-lr_decay * n)
batch_size: 0  # rows per update; 0 is the full batch
