"""Why an analysis could not be done."""

import errno


class StressLensError(Exception):
    """Its text is written for people. `code` is for programs, and is the HTTP API's own."""

    code: str

    def __init__(self, message: str = "", code: str | None = None) -> None:
        super().__init__(message)
        if code:
            self.code = code


class SettingsError(StressLensError):
    code = "not_ready"


class NotAVideo(StressLensError):
    code = "not_a_video"


class BadField(StressLensError):
    code = "bad_field"


class BadFrame(StressLensError):
    code = "bad_frame"


class TooLong(StressLensError):
    code = "too_long"


class TooManyFrames(StressLensError):
    code = "too_many_frames"


class TooManyPixels(StressLensError):
    code = "too_many_pixels"


def is_system_fault(error: BaseException) -> bool:
    """Tell a failing disk or machine from a damaged file, for which decoders raise OSError too.

    Theirs have their own classes or no number, or come from a seek to an impossible place.
    """
    return (
        isinstance(error, OSError)
        and type(error).__module__ == "builtins"
        and error.errno not in (None, errno.EINVAL, errno.EOVERFLOW)
    )
