"""The descriptor that tells the people in one recording apart."""

from functools import cached_property

from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime, Session

# With finer detail, one person looks less alike in a sharp frame and a noisy one.
SIZE_PX = 56


class AppearanceModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._folder = folder
        self._runtime = runtime

    @cached_property
    def session(self) -> Session:
        """The graph is loaded on first use, as a face that stays in view never needs it."""
        return self._runtime.on_cpu(self._folder)

    def __call__(self, head: Pixels) -> Floats:
        """Return the descriptor of an RGB head (56, 56, 3), which is a vector of unit length."""
        descriptor: Floats = self.session(head[None])[0][0]
        return descriptor
