# Two inputs and two targets, each pair differing in scale by a factor of 1,000.
name: two_scales
