"""The import path that stored MLflow models name. See `bpexp.storage.pyfunc`."""
