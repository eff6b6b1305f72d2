"""Adaptive search: sampling configurations from the scores so far, and pruning the weak ones."""
