"""Limits that decide what is logged to MLflow, and how long a sweep waits for the store."""

# The logged epochs of each decade, here from 10 to 90. Every point is a database row; the sweep directory has
# all epochs.
EPOCH_MANTISSAS = (10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90)
# The same, for a sweep with more configurations than the dashboard loads at a time.
LARGE_SWEEP_EPOCH_MANTISSAS = (10, 15, 20, 30, 50, 70)
# A chart's loss axis ends at this multiple of the untrained networks' loss. It leaves room for an overshoot,
# while a diverging run, which rises by many decades, cannot flatten the other curves.
MAX_PLOTTED_LOSS_RATIO = 10

# Logging a result during training takes a core from the trainings, whereas one is idle while the report is
# drawn. So results wait, but no longer than this, and no more of them than can be logged during a report.
MAX_SYNC_DELAY_SECONDS = 10
MAX_UNSYNCED_RESULTS = 16

# How long a finished sweep waits for logging that makes no progress. MLflow itself would wait much longer
# for a locked database or an unresponsive server.
IDLE_TIMEOUT_SECONDS = 6
# A second in which the worker used this much CPU time is not idle: a busy machine must not cause a timeout.
MIN_ACTIVE_CPU_SECONDS = 0.02
# An upload reports no progress until it ends, so its timeout is its size at this rate.
MIN_UPLOAD_BYTES_PER_SECOND = 8000
