"""Training one network, and the trained ensemble: its predictions, calibration, intervals and forecasts."""
