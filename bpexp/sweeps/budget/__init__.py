"""The `budget` setting: a deadline for the whole command, and the record of what it left out."""
