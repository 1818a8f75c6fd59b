"""Folders, sheets and feature tables become samples: who is what, and who belongs together."""
