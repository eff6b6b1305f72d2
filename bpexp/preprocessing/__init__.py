"""Preprocessors, encoders and scalers: from rows as read to the inputs of a network."""
