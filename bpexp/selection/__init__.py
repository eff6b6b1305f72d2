"""Model selection: from `SweepResults` to a `Leaderboard`. No test score is read in this package."""
