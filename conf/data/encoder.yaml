# One-hot patterns to be passed through a narrow layer; all are trained on.
name: encoder
size: 10
