"""The fields that may come with an upload, or in place of one."""

from pydantic import Field, ValidationError

from stresslens.limits import DEFAULT_FPS, MAX_FPS, MIN_FPS
from stresslens.options import (
    AnalysisOptions,
    Behaviour,
    SelfReport,
    TypedSelfReport,
    describe_errors,
)
from stresslens_service.api.body import as_text
from stresslens_service.api.problems import Problem
from stresslens_service.api.upload import VIDEO

# Room for the longest text with every character escaped.
MAX_CONTEXT_MB = 1


class Fields(TypedSelfReport, AnalysisOptions):
    fps: float = Field(DEFAULT_FPS, ge=MIN_FPS, le=MAX_FPS)

    @property
    def choices(self) -> AnalysisOptions:
        return AnalysisOptions(face=self.face, baseline=self.baseline, track=self.track)


def read_fields(fields: dict[str, str]) -> Fields:
    """A blank field, as forms send one, counts as absent."""
    try:
        return Fields.model_validate(
            {name: value for name, value in fields.items() if value.strip()}
        )
    except ValidationError as error:
        raise Problem("bad_field", describe_errors(error)) from None


def read_context(body: bytes) -> SelfReport:
    try:
        context = SelfReport.model_validate_json(as_text(body, "The body"))
    except ValidationError as error:
        raise Problem("bad_field", describe_errors(error)) from None
    if not context.given:
        raise Problem("bad_field", "Send 'text', 'behaviour' or both.")
    return context


_FILE = {"type": "string", "format": "binary", "description": "A video or a photo."}
_PROPERTIES = {
    VIDEO: _FILE,
    "fps": Fields.model_json_schema()["properties"]["fps"],
    "face": {"type": "string", "default": "", "description": "A person's id, or `all`."},
    "baseline": {"type": "string", "default": "", "description": "Seconds, as 0-30, or a profile."},
    "track": {"type": "string", "default": "", "description": "A video track's number, from 0."},
    "text": {"type": "string", "default": "", "description": "In English."},
    "behaviour": {"type": "string", "default": "", "description": "JSON, as for /v1/score."},
}
UPLOAD_SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "required": [VIDEO], "properties": _PROPERTIES}
            },
            "application/octet-stream": {"schema": _FILE},
        },
    }
}
_CONTEXT = {
    "type": "object",
    "properties": {
        "text": SelfReport.model_json_schema()["properties"]["text"],
        "behaviour": Behaviour.model_json_schema(),
    },
    "example": {
        "text": "I can't stop worrying.",
        "behaviour": {"sleep_hours": 6, "sleep_quality": 5},
    },
}
CONTEXT_SCHEMA = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": _CONTEXT}}}
}
