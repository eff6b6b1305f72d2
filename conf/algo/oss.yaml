# One-step secant (trainoss).
name: oss
