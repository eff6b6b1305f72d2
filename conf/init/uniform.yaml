# Every weight and bias from U(-scale, scale).
name: uniform
scale: 1.0
