"""Starts Snakemake, and follows it."""
