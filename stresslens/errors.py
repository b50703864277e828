"""Why a recording could not be analysed."""

import errno


class StressLensError(Exception):
    """Its text is written for the user; `code` is stable, for their programs."""

    code: str


class NotAVideo(StressLensError):
    code = "not_a_video"


class NoSuchTrack(StressLensError):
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
