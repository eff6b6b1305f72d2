# K-fold cross-validation: the test set is fixed, and each repeat validates on another fold of the rest.
name: kfold
folds: null  # null is one for each repeat
test: 0.15   # a fraction of all rows, or an integer number of rows
