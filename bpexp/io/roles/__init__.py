"""Stage 4: assign each column its role: target, input, time, group, weight or excluded."""
