"""The STRESSLENS_* variables that an analysis needs. The service adds its own to these."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import DirectoryPath, Field, FilePath, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from stresslens.errors import SettingsError
from stresslens.limits import DEFAULT_MAX_DURATION_S

if TYPE_CHECKING:
    from stresslens.models import Setup

PREFIX = "STRESSLENS_"
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class AnalysisSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    models_dir: DirectoryPath | None = None
    landmarks: Literal["mesh", "dlib"] = "mesh"
    dlib_predictor: FilePath | None = None
    device: Literal["auto", "cpu", "cuda", "tensorrt"] = "auto"
    engine_cache_dir: Path | None = None
    max_duration_s: Positive = DEFAULT_MAX_DURATION_S

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment. An override that is not None takes its variable's place."""
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            settings = cls(**given)
        except ValidationError as error:
            faults = ((str(each["loc"][0]), each["msg"]) for each in error.errors())
            lines = (f"{n if n in given else PREFIX + n.upper()}: {text}" for n, text in faults)
            raise SettingsError("\n".join(lines)) from None
        if settings.landmarks == "dlib" and not settings.dlib_predictor:
            raise SettingsError(
                f"With {PREFIX}LANDMARKS=dlib, set {PREFIX}DLIB_PREDICTOR to your copy of "
                "shape_predictor_68_face_landmarks.dat."
            )
        return settings

    def setup(self) -> "Setup":
        """Find the models and the device, or raise a `ModelError` that says what is wrong."""
        from stresslens.models import Setup

        wanted = None if self.device == "auto" else self.device
        predictor = self.dlib_predictor if self.landmarks == "dlib" else None
        return Setup.find(self.models_dir, wanted, self.engine_cache_dir, predictor)
