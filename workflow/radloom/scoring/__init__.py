"""Measures, intervals and comparisons, from held-out predictions."""
