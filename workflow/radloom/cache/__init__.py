"""What has been computed, named by everything that went into it."""
