"""What a run trains, and how. It imports nothing slow, as the command line reads it."""

from dataclasses import dataclass
from typing import Literal

from stresslens_exporters.emotion.backbones import SHIPPED, Name

Model = Literal["fuse", "stg_tcn", "emotion", "text", "behaviour"]
# `scratch` has no weights of ours, but a backbone's or encoder's public ones. `random` has none.
Start = Literal["shipped", "scratch", "random"]
Part = Literal["graph", "tcn", "attention"]
SHIPPED_STRIDE = 15


@dataclass(frozen=True)
class Plan:
    model: Model
    start: Start = "shipped"
    epochs: int = 30
    stride: int = SHIPPED_STRIDE
    backbone: Name = SHIPPED
    without: Part | None = None
    version: str = "custom"
