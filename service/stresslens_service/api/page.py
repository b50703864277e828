"""Serving the web page."""

from string import Template

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from stresslens_service.settings import Settings
from stresslens_service.web import FOLDER

# The browser itself then refuses any outside request, inline script or framing by another site.
POLICY = (
    "default-src 'self'; img-src 'self' blob:; media-src blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
REVALIDATE = {"Cache-Control": "no-cache"}


class _Assets(StaticFiles):
    """Never cached unchecked, so that an upgrade does not mix old modules with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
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
