"""Logging to MLflow, which is a view of the sweep directories. No other package imports MLflow."""
