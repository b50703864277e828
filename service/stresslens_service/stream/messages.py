"""What a client may send as text, and the stream's limits. See docs/stream.md."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from stresslens.media.photo import MAX_FRAME_PIXELS
from stresslens.options import MAX_TIME_S, Calibration, SelfReport
from stresslens.scoring.person import MAX_STREAM_WINDOWS
from stresslens.stream import MAX_TIMELINE

MAX_FRAME_BYTES = 4_000_000
MAX_MESSAGE_CHARACTERS = 400_000
LIMITS = {
    "max_frame_bytes": MAX_FRAME_BYTES,
    "max_pixels": MAX_FRAME_PIXELS,
    "max_timeline": MAX_TIMELINE,
    "max_windows": MAX_STREAM_WINDOWS,
}


class Time(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["time"]
    t_s: float = Field(ge=0, le=MAX_TIME_S)


class NewContext(SelfReport):
    type: Literal["context"]


class Calibrate(Calibration):
    type: Literal["calibrate"]


class Follow(BaseModel):
    """Whose reading and result to give. With null, it is the main person's again."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["follow"]
    person: int | None = Field(ge=0, lt=1_000_000, strict=True)


class End(BaseModel):
    type: Literal["end"]


Incoming = Annotated[Time | NewContext | Calibrate | Follow | End, Field(discriminator="type")]
INCOMING: TypeAdapter[Incoming] = TypeAdapter(Incoming)
