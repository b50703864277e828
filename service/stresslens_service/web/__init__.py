"""The web page's files, which reports are made from too."""

from pathlib import Path

FOLDER = Path(__file__).parent
