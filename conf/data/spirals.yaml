# Two spirals, 194 points (Lang and Witbrock).
name: spirals
