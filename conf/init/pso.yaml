# A particle swarm searches for the initial weights (PSO-BP).
name: pso
start: nguyen_widrow  # the initialiser of the population
scale: 1.0
population: 30
generations: 50       # the budget is population * generations passes over the training rows
