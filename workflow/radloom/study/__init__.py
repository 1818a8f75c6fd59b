"""The typed content of the files that pass from rule to rule."""
