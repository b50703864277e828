"""Estimates visible distress from a face on video, and stress from text and daily behaviour.

    result = stresslens.analyze("clip.mp4")
    print(result.stress.label)

The label is a proxy for stress, and not a diagnosis. Only the names in `__all__` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stresslens.errors import StressLensError

if TYPE_CHECKING:
    from stresslens.analyzer import Analyzer, analyze
    from stresslens.client import Client
    from stresslens.options import Profile
    from stresslens.schema import Analysis, Score, WindowResult
    from stresslens.stream import Reading, Stream

    __version__: str

__all__ = [
    "Analysis",
    "Analyzer",
    "Client",
    "Profile",
    "Reading",
    "Score",
    "Stream",
    "StressLensError",
    "WindowResult",
    "analyze",
]
# Each is imported on first use, so that the command's `--help` and a Client load no model runtime.
_MODULES = {
    "Analysis": "schema",
    "Analyzer": "analyzer",
    "Client": "client",
    "Profile": "options",
    "Reading": "stream",
    "Score": "schema",
    "Stream": "stream",
    "WindowResult": "schema",
    "analyze": "analyzer",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _MODULES:
            raise AttributeError(f"module 'stresslens' has no attribute '{name}'")
        return getattr(import_module(f"stresslens.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
