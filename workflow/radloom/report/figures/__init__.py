"""Each function draws one figure, and writes the caption that says how to read it."""
