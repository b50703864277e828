"""The `manifest.json` that describes a model folder."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    FiniteFloat,
    JsonValue,
    PositiveInt,
    StringConstraints,
    model_validator,
)

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
# A model's reach is the highest stress label that it may give. With `none`, it affects no label.
Reach = Literal["none", "moderate", "high"]
# These models can affect the label. Each has this reach unless its manifest states another.
DEFAULT_REACH: dict[str, Reach] = {"verdict": "high", "text": "high", "behaviour": "none"}


class Calibration(BaseModel):
    """A logistic curve: sigmoid(bias + sum of weight * method score)."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bias: FiniteFloat
    weights: dict[str, FiniteFloat]


class ModelCard(BaseModel):
    """What a user needs to know before trusting a model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    version: str
    description: str
    training_data: str
    licence: str
    input: str
    labels: tuple[str, ...] = ()
    thresholds: dict[str, FiniteFloat] = {}
    calibration: Calibration | None = None
    combination: Calibration | None = None
    fps: PositiveInt | None = None
    reach: Reach | None = None
    results: dict[str, JsonValue] = {}

    @property
    def effective_reach(self) -> Reach:
        return self.reach or DEFAULT_REACH.get(self.name, "none")

    @model_validator(mode="after")
    def _check_reach(self) -> Self:
        """A face or a text that was scored must get a label, as no reason says why it has none."""
        if self.reach == "none" and DEFAULT_REACH.get(self.name, "none") != "none":
            raise ValueError(f"The reach of '{self.name}' must be 'moderate' or 'high'.")
        return self


class Manifest(ModelCard):
    """A card, tied to the exact files that it describes."""

    format_version: Literal[1]
    # This maps each file's name to its SHA-256.
    files: dict[FileName, str]
    # This maps each model whose outputs this one was trained on to its `ModelFolder.checksum`.
    fitted_on: dict[str, str] = {}
