"""Numbers that every interface shares. This imports nothing, so that `--help` stays quick."""

DEFAULT_FPS = 10.0
MIN_FPS = 0.1
MAX_FPS = 120.0
DEFAULT_MAX_DURATION_S = 4 * 3600
# A recording is scored in windows of this length, as in the FUSE and STG-TCN papers.
WINDOW_S = 120.0
