"""Training the trials of a plan, locally or on a cluster."""
