"""What the package raises, beside the exceptions of `subprocess`."""


class CordonError(Exception):
    """Cordon could not do its job, so nothing unprotected was run or returned."""


class Refused(CordonError):
    """The policy does not allow the call. The message is written for a model to act on."""
