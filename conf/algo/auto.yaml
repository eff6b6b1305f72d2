# Chosen once for a sweep: lm or scg by the networks' size; for tabular data, adamw or ard where they do better.
name: auto
