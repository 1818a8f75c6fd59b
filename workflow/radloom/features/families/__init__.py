"""One module per feature family. Any module here that defines `FAMILY` is found by name."""
