"""Figures, the methods paragraph and the HTML page."""
