"""Metric definitions and their computation."""
