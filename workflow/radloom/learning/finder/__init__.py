"""The finder: it scores each tile of a picture, and pools that map into the picture's class."""
