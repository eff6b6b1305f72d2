"""The summary of a sweep: `builder` assembles it, and the other modules format its findings as messages."""
