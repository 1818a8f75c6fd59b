"""Splits, and everything that is fitted. A learner sees one training fold at a time."""
