"""The facial expression classifier."""

from stresslens_models.arrays import Floats, Pixels
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

EMOTIONS = ("anger", "contempt", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")


class EmotionModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        folder.check_labels(EMOTIONS)
        self.batch = runtime.batch
        self._session = runtime.on_device(folder, "model.onnx", lambda _: self.batch, fp16=True)
        self.size_px: int = self._session.input_shapes[0][-1]

    def __call__(self, faces: Pixels) -> tuple[Floats, Floats]:
        """Return probabilities (n, 8) and embeddings for grey faces (n, size_px, size_px)."""
        probabilities, embeddings = self._session(faces)
        return probabilities, embeddings
