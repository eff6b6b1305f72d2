# In the order of the table's dates: training, validation, test. The model is then trained again on all rows.
name: time
val: 0.15   # a fraction of all rows, or an integer number of rows
test: 0.15
