"""Runs while the Snakefile is parsed: finds the cohort, names every artifact, and sees what is missing."""
