# AdamW on a fixed schedule, with a learnt scale per input. For noisy tables.
name: adamw
lr: 0.02        # the peak learning rate: linear warm-up over the first 5% of the updates, then linear decay to 0
updates: 1000   # the length of the schedule, which lasts at least 40 epochs
decay: 0.2      # weight decay: each update shrinks the weights by decay times the learning rate
scale_lr: 10.0  # the learning rate of the input scales, as a multiple of lr; 0 is plain AdamW
jitter: 0.0     # each input in a batch is multiplied by 1 plus noise of this standard deviation
batch_size: 64  # rows per update; 0 is the full batch
