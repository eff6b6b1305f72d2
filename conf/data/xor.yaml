# Exclusive or: 4 patterns, all trained on.
name: xor
