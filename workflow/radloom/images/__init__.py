"""Files become pictures (`readers`), and pictures become working images (`preprocess`)."""
