"""The errors that only a server or a worker can meet."""

from stresslens.errors import StressLensError


class TimedOut(StressLensError):
    code = "timed_out"


class WorkerCrashed(StressLensError):
    code = "worker_crashed"


class Unavailable(StressLensError):
    """Redis or the store failed. The cause, which may name hosts and paths, is for the log."""

    code = "unavailable"


class RedisUnavailable(Unavailable):
    pass


class DiskFull(Unavailable):
    pass


class FilesLost(StressLensError):
    code = "storage_failed"

    def __init__(self, message: str = "The job's files have gone from the store.") -> None:
        super().__init__(message)


class Interrupted(Exception):
    """The work was stopped on purpose: its job was deleted, or the process is shutting down."""
