"""A regular package, so that the `tests` that a peer installs cannot hide this one."""
