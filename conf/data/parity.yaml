# Whether an odd number of bits is set; all patterns are trained on.
name: parity
bits: 3
