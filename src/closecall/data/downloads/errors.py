"""The ways a download fails. Each says what to do next."""

from closecall.core.errors import CloseCallError


class DownloadError(CloseCallError):
    """Something could not be downloaded. Asking the same source again would not help."""


class PassingError(DownloadError):
    """A dropped connection or a garbled reply, worth another try after at least `wait` seconds."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class BlockedError(DownloadError):
    """The source will answer nothing more today, and further requests may lengthen the block."""
