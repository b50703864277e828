"""Why a recording could not be analysed."""

CRASHED = "The process that was analysing this file died."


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
