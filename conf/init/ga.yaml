# A genetic algorithm searches for the initial weights (GA-BP).
name: ga
start: nguyen_widrow  # the initialiser of the population
scale: 1.0
population: 30
generations: 50       # the budget is population * generations passes over the training rows
