# In file order (a series: in time order): training, validation, test.
name: block
val: 0.15   # a fraction of all rows, or an integer number of rows
test: 0.15
