"""From a `Leaderboard` to the final model, its test evaluation, baselines, findings and diagnostics."""
