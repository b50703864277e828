"""A small network that notices a covered or blurred face."""

from stresslens_models.arrays import Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

LABELS = ("covered", "blurred")


class QualityModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        folder.check_labels(LABELS)
        self._session = runtime.on_cpu(folder)

    def __call__(self, face: Pixels) -> list[float]:
        """Return the probability of each of `LABELS` for an aligned RGB face (48, 48, 3)."""
        chances: list[float] = self._session(face[None])[0][0].tolist()
        return chances
