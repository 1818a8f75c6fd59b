"""Numbers for each tile of a whole picture, from which the finder learns where lesions are."""
