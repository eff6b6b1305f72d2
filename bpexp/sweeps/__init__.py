"""A sweep: planned in plan/, trained in run/, and kept in record/."""
