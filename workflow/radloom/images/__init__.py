"""Files become images (`readers`), and those become working images with their regions (`preprocess`)."""
