# The test set is sampled once; each repeat samples its validation set. Classes are stratified.
name: random
val: 0.15   # a fraction of all rows, or an integer number of rows
test: 0.15
