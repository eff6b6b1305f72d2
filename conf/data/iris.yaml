# 150 flowers of 3 species (Fisher).
name: iris
