"""The set of models that an analysis runs on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2

from stresslens.errors import StressLensError
from stresslens.faces.extractor import FaceExtractor
from stresslens.faces.identities import IdentityMatcher
from stresslens.faces.tracker import Tracker
from stresslens.methods.text_behaviour import TextBehaviourScorer
from stresslens.scoring.verdict import Verdict
from stresslens_models.appearance import AppearanceModel
from stresslens_models.devices import ENGINE_CACHE, Device
from stresslens_models.emotion import EmotionModel
from stresslens_models.folder import ModelError, ModelFolder
from stresslens_models.fuse import FuseModel
from stresslens_models.landmarks import DlibLandmarker, FaceMesh, Landmarker
from stresslens_models.manifest import Manifest
from stresslens_models.mtcnn import Mtcnn
from stresslens_models.quality import QualityModel
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime, find_device, providers
from stresslens_models.stg_tcn import StgTcnModel

__all__ = ["Device", "Manifest", "ModelError", "ModelSet", "Models", "Setup", "providers"]

NAMES = (
    "mtcnn",
    "face_mesh",
    "quality",
    "appearance",
    "emotion",
    "fuse",
    "stg_tcn",
    "verdict",
    "text",
    "behaviour",
)
# The others run on one small input at a time, or in int8, and a GPU would only slow them.
ON_DEVICE = ("emotion", "fuse", "stg_tcn")


@contextmanager
def as_not_ready() -> Iterator[None]:
    """Give a model's fault the type and the code that the library's users expect."""
    try:
        yield
    except ModelError as error:
        raise StressLensError(str(error), "not_ready") from error


@dataclass(frozen=True)
class ModelSet:
    """Model folders that are whole and were fitted to each other."""

    folders: dict[str, ModelFolder]

    @classmethod
    def find(cls, models_dir: Path | None = None) -> Self:
        if models_dir and not any((models_dir / name).exists() for name in NAMES):
            raise ModelError(f"{models_dir} holds none of the model folders {', '.join(NAMES)}.")
        folders = {name: ModelFolder.find(name, models_dir) for name in NAMES}
        for folder in folders.values():
            for name, checksum in folder.manifest.fitted_on.items():
                if name not in folders or folders[name].checksum != checksum:
                    raise ModelError(
                        f"The model in {folder.path} was fitted on another '{name}' model than "
                        "the one in use. Refit it with stresslens-train."
                    )
        return cls(folders)

    def device(self, wanted: Device | None) -> Device:
        """Return the device to use, which is tried with one of the smallest graphs."""
        return find_device(wanted, self.folders["stg_tcn"].file_path("window.onnx"))

    def verify(self) -> None:
        """Raise if a model has changed on disk, as results must name the one that made them."""
        for name, folder in self.folders.items():
            if ModelFolder.find(name, folder.path.parent) != folder:
                raise ModelError(f"The model in {folder.path} has changed. Restart StressLens.")

    @property
    def versions(self) -> dict[str, str]:
        return {name: folder.manifest.version for name, folder in self.folders.items()}


@dataclass(frozen=True)
class ScoringModels:
    """The models that the estimators use, once the emotion model has read a face."""

    fuse: FuseModel
    stg_tcn: StgTcnModel
    verdict: Verdict


class Models:
    """The loaded models. They hold no state of any recording, and threads may share them."""

    def __init__(
        self,
        found: ModelSet,
        runtime: Runtime = DEFAULT_RUNTIME,
        dlib_predictor: Path | None = None,
    ) -> None:
        # OpenCV's own threads cost more than they save on crops this small.
        cv2.setNumThreads(1)
        self._folders = found.folders
        self._runtime = runtime
        self.versions = found.versions
        self.detector = Mtcnn(found.folders["mtcnn"], runtime)
        self.mesh: Landmarker
        if dlib_predictor:
            self.mesh = points = DlibLandmarker(dlib_predictor, self.detector)
            self.versions = {n: v for n, v in self.versions.items() if n != "face_mesh"}
            self.versions["dlib"] = points.version
        else:
            self.mesh = FaceMesh(found.folders["face_mesh"], runtime)
        self.quality = QualityModel(found.folders["quality"], runtime)
        self.appearance = AppearanceModel(found.folders["appearance"], runtime)
        self.emotion = EmotionModel(found.folders["emotion"], runtime)
        self.scoring = ScoringModels(
            FuseModel(found.folders["fuse"], runtime),
            StgTcnModel(found.folders["stg_tcn"], runtime),
            Verdict.of(found.folders["verdict"]),
        )

    def face_extractor(self, size_px: int | None = None) -> FaceExtractor:
        """Return a new extractor, which follows the faces of one recording."""
        tracker = Tracker(self.detector, self.mesh, IdentityMatcher(self.appearance, self.quality))
        return FaceExtractor(tracker, self.quality, size_px or self.emotion.size_px)

    @cached_property
    def text_behaviour(self) -> TextBehaviourScorer:
        """It is loaded on first use, as many analyses have no text."""
        return TextBehaviourScorer(self._folders["text"], self._folders["behaviour"], self._runtime)

    def preload(self, *, with_text_model: bool = True) -> Self:
        """Load now what would wait for its first use, so that a fault in it shows now."""
        _ = self.appearance.session
        if with_text_model:
            _ = self.text_behaviour
        return self


@dataclass(frozen=True)
class Setup:
    """Which models run where. It is all that another process needs to load them."""

    models: ModelSet
    device: Device
    engine_cache: Path
    dlib_predictor: Path | None = None  # in place of the face mesh
    threads: int = 1

    @classmethod
    def find(
        cls,
        models_dir: Path | None,
        wanted: Device | None,
        engine_cache: Path | None,
        dlib_predictor: Path | None = None,
    ) -> Self:
        models = ModelSet.find(models_dir)
        return cls(models, models.device(wanted), engine_cache or ENGINE_CACHE, dlib_predictor)

    def device_of(self, model: str) -> Device:
        return self.device if model in ON_DEVICE else "cpu"

    def load(self, record: Callable[[str, float], None] = DEFAULT_RUNTIME.record) -> Models:
        if self.device != "cpu":
            # Each process has to load the GPU's libraries for itself.
            self.models.device(self.device)
        runtime = Runtime(self.device, self.engine_cache, record, self.threads)
        return Models(self.models, runtime, self.dlib_predictor)
