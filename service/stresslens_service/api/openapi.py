"""The OpenAPI descriptions of the request bodies, which the routes read for themselves."""

from stresslens.options import Behaviour, Fields, SelfReport
from stresslens_service.api.upload import VIDEO

# Room for the longest text with every character escaped.
MAX_CONTEXT_MB = 1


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
