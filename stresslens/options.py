"""What a caller may send beside a video, and how it is validated."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Protocol, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)
from pydantic.functional_validators import ModelWrapValidatorHandler
from pydantic_core import PydanticCustomError

from stresslens.errors import BadField
from stresslens.limits import DEFAULT_FPS, MAX_FPS, MIN_FPS

M = TypeVar("M", bound=BaseModel)
# This is called with how much of a video is done, and roughly how much there is in all.
Progress = Callable[[float, float], None]
MAX_TEXT_CHARACTERS = 50_000
# A stream's times leave room for Unix time in seconds. In milliseconds it is refused, not misread.
MAX_TIME_S = 1e11
MAX_FAULTS = 5
_ANY_JSON = TypeAdapter[Any](Any)


def _within(low: int, high: int) -> Any:
    """Bound a number, with one message that gives both bounds for whatever is wrong with it."""
    fault = PydanticCustomError(
        "range", "must be a number from {low} to {high}", {"low": low, "high": high}
    )

    def check(value: object, validate: ModelWrapValidatorHandler[float]) -> float:
        try:
            # In text, "8.000" steps are eight thousand to some and eight to others.
            grouped = high > 1000 and re.fullmatch(r"\s*\d+[.,]\d{3}\s*", str(value))
            if (
                not (isinstance(value, bool) or (isinstance(value, str) and grouped))
                and low <= (number := validate(value)) <= high
            ):
                return number
        except ValidationError:
            pass
        raise fault

    return WrapValidator(check), Field(json_schema_extra={"minimum": low, "maximum": high})


class Behaviour(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sleep_hours: Annotated[float, *_within(0, 24)] | None = None
    sleep_quality: Annotated[float, *_within(1, 10)] | None = None
    activity_minutes: Annotated[float, *_within(0, 1440)] | None = None
    heart_rate: Annotated[float, *_within(20, 250)] | None = None
    steps: Annotated[float, *_within(0, 200_000)] | None = None


class SelfReport(BaseModel):
    """What a person says, and how their day went."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text: str | None = Field(None, max_length=MAX_TEXT_CHARACTERS, repr=False)
    behaviour: Behaviour | None = None

    @property
    def given(self) -> bool:
        return self.text is not None or self.behaviour is not None


BehaviourLike = Behaviour | Mapping[str, float] | None
Probability = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, le=10_000)]
_TIME = r"(?:(\d{1,4}):)?(\d{1,6}(?:[.,]\d+)?)\s*s?"
_TIME_RANGE = re.compile(rf"{_TIME}\s*(?:[-\u2010-\u2015\u2212]|to)\s*{_TIME}")


class Profile(BaseModel):
    """How one person looks at rest. Users store it, and it holds nothing that identifies them."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1]
    # This names the models' scale. Scores on another scale cannot be compared with these.
    scale: str = Field(max_length=64)
    face_s: float = Field(ge=0, le=1e9)
    stress: Probability
    frame_stress: Probability
    heart_rate_bpm: Rate | None = None
    blinks_per_min: Rate | None = None
    head_motion_deg_s: Rate | None = None

    def to_json(self) -> str:
        return self.model_dump_json()


class TimeRange(BaseModel):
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
    if isinstance(typed, str) and (match := _TIME_RANGE.fullmatch(typed.strip())):
        numbers = [float(each.replace(",", ".")) for each in match.groups("0")]
        typed = tuple(60 * numbers[at] + numbers[at + 1] for at in (0, 2))
    if isinstance(typed, tuple | list) and len(typed) == 2:
        time_range = TimeRange(start_s=typed[0], end_s=typed[1])
        if time_range.end_s <= time_range.start_s:
            raise PydanticCustomError("baseline", "must end after it starts")
        return time_range
    if isinstance(typed, str):
        try:
            typed = json.loads(typed)
        except (ValueError, RecursionError):
            typed = ""
    # The whole `baseline` of an Analysis will do.
    typed = getattr(typed, "profile", typed)
    if isinstance(typed, dict) and "start_s" not in typed:
        return Profile.model_validate(typed.get("profile", typed))
    if not isinstance(typed, dict | TimeRange | Profile | None):
        raise PydanticCustomError("baseline", "must be seconds, such as 0-30, or a profile's JSON")
    return typed


class AnalysisOptions(BaseModel):
    """Who is scored, against what baseline, and on which video track."""

    model_config = ConfigDict(frozen=True)

    face: Annotated[int | Literal["all"] | None, BeforeValidator(_face)] = None
    baseline: Annotated[TimeRange | Profile | None, BeforeValidator(_baseline)] = None
    track: int | None = Field(None, ge=0)


class Calibration(BaseModel):
    """A stream's baseline: its next `seconds`, or else an earlier `profile`."""

    model_config = ConfigDict(extra="forbid")

    seconds: float = Field(15, ge=3, le=600)
    profile: Profile | None = None


def _from_json(value: object) -> object:
    return _ANY_JSON.validate_json(value) if isinstance(value, str) else value


class Fields(SelfReport, AnalysisOptions):
    """All that may come with a video. A form or a command line gives `behaviour` as JSON text."""

    model_config = ConfigDict(extra="forbid")

    behaviour: Annotated[Behaviour | None, BeforeValidator(_from_json)] = None
    fps: float = Field(DEFAULT_FPS, ge=MIN_FPS, le=MAX_FPS)

    @classmethod
    def of_form(cls, form: Mapping[str, object]) -> "Fields":
        """A blank field, as forms send one, counts as absent."""
        given = {
            k: v for k, v in form.items() if (v.strip() if isinstance(v, str) else v is not None)
        }
        return validated(cls, given)

    def to_form(self) -> dict[str, str]:
        given = self.model_dump(exclude_unset=True).items()
        return {k: v if isinstance(v, str) else json.dumps(v) for k, v in given}

    @property
    def self_report(self) -> SelfReport:
        return SelfReport(text=self.text, behaviour=self.behaviour)

    @property
    def options(self) -> AnalysisOptions:
        return AnalysisOptions(face=self.face, baseline=self.baseline, track=self.track)


def validated(model: type[M], given: Mapping[str, object] | str) -> M:
    """Read a mapping or JSON text as `model`, or raise a `BadField` that names each fault."""
    try:
        if isinstance(given, str):
            return model.model_validate_json(given)
        return model.model_validate(given)
    except ValidationError as error:
        raise BadField(describe_errors(error)) from None


def given_self_report(given: Mapping[str, object] | str) -> SelfReport:
    """Read a self-report that is to be scored with no video, and so must not be empty."""
    if not (self_report := validated(SelfReport, given)).given:
        raise BadField("Send 'text', 'behaviour' or both.")
    return self_report


class Invalid(Protocol):
    def errors(self) -> Sequence[Mapping[str, Any]]: ...


def _hint(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return (
            '. JSON needs straight double quotes, decimal points and no last comma: {"steps": 8000}'
        )
    if fault["type"] == "extra_forbidden" and "behaviour" in fault["loc"][:-1]:
        return f". The fields are {', '.join(Behaviour.model_fields)}"
    return ""


def describe_errors(error: Invalid) -> str:
    """Name each field and what is wrong with it. The values stay out, as they may be private."""
    faults = [
        (".".join(map(str, each["loc"])), each["msg"] + _hint(each))
        for each in error.errors()[:MAX_FAULTS]
    ]
    return " ".join(
        f"'{field}': {message}." if field else f"{message}." for field, message in faults
    )
