# Standard BP, pattern by pattern in random order (trainr); with net.hidden=[] the delta rule.
name: online
lr: 0.01         # the output layer's learning rate
lr_hidden: null  # the hidden layers' learning rate; null is the same as lr
lr_decay: 0.0    # the learning rates at epoch n are multiplied by exp(-lr_decay * n)
