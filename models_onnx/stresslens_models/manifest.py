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
# The highest label that a model's sign of stress can give. With `none`, the model gives no sign.
Reach = Literal["none", "moderate", "high"]
# The models that give a sign, and the reach of one whose manifest states none.
DEFAULT_REACH: dict[str, Reach] = {"verdict": "high", "text": "high", "behaviour": "none"}


class Calibration(BaseModel):
    """A logistic curve: sigmoid(bias + sum of weight * method score)."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bias: FiniteFloat
    weights: dict[str, FiniteFloat]


class Card(BaseModel):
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
    def _keeps_its_sign(self) -> Self:
        """A face or a text that was scored must get a label, as no reason says why it has none."""
        if self.reach == "none" and DEFAULT_REACH.get(self.name, "none") != "none":
            raise ValueError(f"The reach of '{self.name}' must be 'moderate' or 'high'.")
        return self


class Manifest(Card):
    """A card, tied to the exact files that it describes."""

    format_version: Literal[1]
    # File name to SHA-256.
    files: dict[FileName, str]
    # Model name to `ModelFolder.checksum`, for each model whose outputs this one learned from.
    fitted_on: dict[str, str] = {}
