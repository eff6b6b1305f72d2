"""Configuration: from overrides and YAML files to a `SweepSpec`, and from its settings to `TrialConfig`s."""
