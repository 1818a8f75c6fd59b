"""Mistakes that a user can put right, as opposed to faults in radloom."""


class RadloomError(ValueError):
    """Shown without a traceback, so the message names the file, the cause and the remedy."""


class BadImage(RadloomError):
    """One image cannot be used. The others are unaffected."""
