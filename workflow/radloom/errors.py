"""Mistakes that a user can put right, as opposed to faults in radloom."""


class RadloomError(ValueError):
    """Shown without a traceback, so the message names the file, the cause and the remedy."""


class BadImage(RadloomError):
    """One image cannot be used. The others are unaffected."""


class EmptyMask(BadImage):
    """The mask selects no pixel, or lacks the label that was asked for."""


class MissingCodec(RadloomError):
    """The file may be sound, and another installation may read it. So it is not a `BadImage`."""


class PluginError(RadloomError):
    """The user's own code has failed."""
