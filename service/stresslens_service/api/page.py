"""Serving the web page."""

from pathlib import Path
from string import Template

from fastapi import FastAPI
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from stresslens_service.settings import Settings
from stresslens_service.web import CONSTANTS_JS, FOLDER

# This makes the browser refuse outside requests, inline scripts and framing by another site.
POLICY = (
    "default-src 'self'; img-src 'self' blob:; media-src blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
REVALIDATE = {"Cache-Control": "no-cache"}


class _Assets(StaticFiles):
    """Makes browsers revalidate each file, so an upgrade does not mix old modules with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if Path(path) == Path("js/constants.js"):
            return Response(CONSTANTS_JS, headers=REVALIDATE, media_type="text/javascript")
        response = await super().get_response(path, scope)
        response.headers.update(REVALIDATE)
        return response


def install(app: FastAPI, settings: Settings) -> None:
    html = Template((FOLDER / "index.html").read_text(encoding="utf-8")).substitute(
        needs_key="yes" if settings.api_keys else "no", max_upload_mb=settings.max_upload_mb
    )

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": POLICY, **REVALIDATE})

    app.mount("/web", _Assets(directory=FOLDER))
