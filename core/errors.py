"""Errors that a user can act on. Each message is one line and names the cause."""


class TimbrelError(ValueError):
    """Bad input. `code` is the stable name that `error` events and HTTP bodies carry."""

    code = "invalid_request"


class AudioError(TimbrelError):
    """The audio is empty, damaged or not audio."""

    code = "invalid_audio"


class FormatError(TimbrelError):
    """The stated encoding, sample rate or channel count is not one that we take."""

    code = "unsupported_format"


class LimitError(TimbrelError):
    """The input is past a stated limit."""

    code = "limit_exceeded"


class UnknownModelError(TimbrelError):
    """No model has that name."""

    code = "unknown_model"


class BundleError(TimbrelError):
    """A model bundle is damaged, or newer than this release."""

    code = "invalid_bundle"
