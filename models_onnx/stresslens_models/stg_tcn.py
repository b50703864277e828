"""STG-TCN, as two graphs: one steps through time, and one classifies a window's mean vector."""

import numpy as np
from numpy.typing import NDArray

from stresslens_models.arrays import Floats
from stresslens_models.folder import ModelError, ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

LABELS = ("low", "medium", "high")
# After a gap, one frame is shown to the network for at most this long.
MAX_CATCH_UP_S = 2


class StgTcnModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        folder.check_labels(LABELS)
        if not folder.manifest.fps:
            raise ModelError(f"The manifest in {folder.path} must give the model's fps.")
        self.fps = folder.manifest.fps
        most_steps = runtime.batch * MAX_CATCH_UP_S * self.fps
        self._steps = runtime.on_device(folder, "steps.onnx", lambda _: most_steps)
        self._window = runtime.on_cpu(folder, "window.onnx")
        self.initial_state: Floats = np.zeros(self._steps.input_shapes[-1], np.float32)

    def step(
        self, embeddings: Floats, points: Floats, slots: NDArray[np.intp], state: Floats
    ) -> tuple[Floats, Floats]:
        """Return a vector for each step, and the next state. Step i shows frame `slots[i]`."""
        vectors, state = self._steps(embeddings[None], points[None], slots[None], state)
        return vectors[0], state

    def classify(self, mean_vector: Floats) -> Floats:
        """Return the probability of each of `LABELS`."""
        return np.asarray(self._window(mean_vector[None])[0][0])
