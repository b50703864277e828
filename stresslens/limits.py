"""The range of `fps`, which the API and the command line share."""

DEFAULT_FPS = 10.0
MIN_FPS = 0.1
MAX_FPS = 120.0
