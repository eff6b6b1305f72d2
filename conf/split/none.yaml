# Train on every row, and rank by reaching the goal.
name: none
