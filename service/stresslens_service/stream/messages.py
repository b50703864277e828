"""What a client may send as text, and the stream's limits. See docs/stream.md."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from stresslens.live import MAX_TIMELINE, MAX_WINDOWS
from stresslens.media.stream_frames import MAX_PIXELS
from stresslens.options import Profile, SelfReport

MAX_FRAME_BYTES = 4_000_000
MAX_MESSAGE_CHARACTERS = 400_000
LIMITS = {
    "max_frame_bytes": MAX_FRAME_BYTES,
    "max_pixels": MAX_PIXELS,
    "max_timeline": MAX_TIMELINE,
    "max_windows": MAX_WINDOWS,
}


class Time(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["time"]
    # Room for Unix time in seconds. In milliseconds it is refused, not misread.
    t_s: float = Field(ge=0, le=1e11)


class NewContext(SelfReport):
    type: Literal["context"]


class Calibrate(BaseModel):
    """The next `seconds` are the person's rest. Or an earlier `profile` is."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["calibrate"]
    seconds: float = Field(15, ge=3, le=600)
    profile: Profile | None = None


class Follow(BaseModel):
    """Whose reading and result to give. With null, it is the main person's again."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["follow"]
    person: int | None = Field(ge=0, lt=1_000_000, strict=True)


class End(BaseModel):
    type: Literal["end"]


Incoming = Annotated[Time | NewContext | Calibrate | Follow | End, Field(discriminator="type")]
INCOMING: TypeAdapter[Incoming] = TypeAdapter(Incoming)
