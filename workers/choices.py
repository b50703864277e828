"""Who is scored, on which video track, and against what rest."""

import json
import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

Score = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, le=10_000)]
_TIME = r"(?:(\d{1,4}):)?(\d{1,6}(?:[.,]\d+)?)\s*s?"
_STRETCH = re.compile(rf"{_TIME}\s*(?:[-\u2010-\u2015\u2212]|to)\s*{_TIME}")


class Profile(BaseModel):
    """How one person looks at rest. Users store it, and it holds nothing that identifies them."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1]
    # Names the models' scale. Scores on another cannot be compared with these.
    scale: str = Field(max_length=64)
    face_s: float = Field(ge=0, le=1e9)
    stress: Score
    frame_stress: Score
    heart_rate_bpm: Rate | None = None
    blinks_per_min: Rate | None = None
    head_motion_deg_s: Rate | None = None


class Stretch(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    start_s: float = Field(ge=0, allow_inf_nan=False)
    end_s: float = Field(ge=0, allow_inf_nan=False)


def _face(typed: object) -> object:
    if typed is None or (text := str(typed).strip().lower()) == "all":
        return typed and "all"
    if not re.fullmatch(r"[0-9]{1,6}", text):
        raise PydanticCustomError("face", "must be a person's id, from 0, or 'all'")
    return int(text)


def _baseline(typed: object) -> object:
    if isinstance(typed, str) and (match := _STRETCH.fullmatch(typed.strip())):
        numbers = [float(each.replace(",", ".")) for each in match.groups("0")]
        start_s, end_s = (60 * numbers[at] + numbers[at + 1] for at in (0, 2))
        if end_s <= start_s:
            raise PydanticCustomError("baseline", "must end after it starts")
        return Stretch(start_s=start_s, end_s=end_s)
    if isinstance(typed, str):
        try:
            typed = json.loads(typed)
        except (ValueError, RecursionError):
            typed = ""
    # The whole `baseline` of an Analysis will do.
    if isinstance(typed, dict) and "start_s" not in typed:
        return Profile.model_validate(typed.get("profile", typed))
    if not isinstance(typed, dict | Stretch | Profile | None):
        raise PydanticCustomError("baseline", "must be seconds, such as 0-30, or a profile's JSON")
    return typed


class Choices(BaseModel):
    model_config = ConfigDict(frozen=True)

    face: Annotated[int | Literal["all"] | None, BeforeValidator(_face)] = None
    baseline: Annotated[Stretch | Profile | None, BeforeValidator(_baseline)] = None
    track: int | None = Field(None, ge=0)
