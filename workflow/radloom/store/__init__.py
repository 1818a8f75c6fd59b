"""The results folder: keys, per-image artifacts, ownership, history and checks."""
