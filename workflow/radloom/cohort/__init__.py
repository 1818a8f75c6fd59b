"""Folders, sheets and feature tables become cases: who is what, and who belongs together."""
