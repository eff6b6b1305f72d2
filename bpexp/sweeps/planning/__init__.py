"""Planning: SweepSpec -> Dataset + SplitPlan -> AutoChoices -> SweepPlan. See `planner.plan_sweep`."""
