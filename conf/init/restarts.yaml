# The best of as many random starts as ga and pso evaluate.
name: restarts
start: nguyen_widrow  # the initialiser of the population
scale: 1.0
population: 30
generations: 50       # the budget is population * generations passes over the training rows
