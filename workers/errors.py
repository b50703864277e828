"""Why a recording could not be analysed."""

import errno


class AnalysisError(Exception):
    """Its text is written for the user; `code` is stable, for their programs."""

    code: str


class NotAVideo(AnalysisError):
    code = "not_a_video"


class NoSuchTrack(AnalysisError):
    code = "bad_field"


class BadFrame(AnalysisError):
    code = "bad_frame"


class TooLong(AnalysisError):
    code = "too_long"


class TooManyFrames(AnalysisError):
    code = "too_many_frames"


class TooManyPixels(AnalysisError):
    code = "too_many_pixels"


class TimedOut(AnalysisError):
    code = "timed_out"


class WorkerCrashed(AnalysisError):
    code = "worker_crashed"


class Busy(AnalysisError):
    code = "busy"


class Unavailable(AnalysisError):
    """Redis or the store failed. The cause, which may name hosts and paths, is for the log."""

    code = "unavailable"


class RedisUnavailable(Unavailable):
    pass


class FilesLost(AnalysisError):
    code = "storage_failed"

    def __init__(self, message: str = "The job's files have gone from the store.") -> None:
        super().__init__(message)


class Interrupted(Exception):
    """The work was stopped on purpose: its job was deleted, or the process is shutting down."""


def is_system_fault(error: BaseException) -> bool:
    """Tell a failing disk or machine from a damaged file, for which decoders raise OSError too.

    Theirs have their own classes or no number, or come from a seek to an impossible place.
    """
    return (
        isinstance(error, OSError)
        and type(error).__module__ == "builtins"
        and error.errno not in (None, errno.EINVAL, errno.EOVERFLOW)
    )
