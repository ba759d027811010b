"""Glue for other frameworks. Each module imports its framework; this one does not."""
