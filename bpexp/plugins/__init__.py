"""User-defined components: their registration, validation, recording and serialisation."""
