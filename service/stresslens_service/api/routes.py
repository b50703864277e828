"""The routes that answer at once."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel

from stresslens.models import Device, Manifest
from stresslens.schema import Analysis, Score
from stresslens.scoring.overall import SelfReportScores
from stresslens_service.api.backend import Serving
from stresslens_service.api.body import chunks
from stresslens_service.api.fields import (
    CONTEXT_SCHEMA,
    MAX_CONTEXT_MB,
    UPLOAD_SCHEMA,
    read_context,
)
from stresslens_service.api.intake import analysed, while_connected
from stresslens_service.api.node import Owner, authorise
from stresslens_service.api.problems import Problem, documented
from stresslens_service.api.tickets import Ticket


class ServedModel(Manifest):
    device: Device


class ModelList(BaseModel):
    models: list[ServedModel]


v1 = APIRouter(prefix="/v1", dependencies=[Depends(authorise)], responses=documented(401, 403, 429))


@v1.post(
    "/analyze",
    response_model=Analysis,
    responses=documented(400, 408, 413, 415, 422, 429, 500, 503, 504),
    openapi_extra=UPLOAD_SCHEMA,
)
async def analyze(request: Request, backend: Serving, owner: Owner) -> Response:
    """Analyse one video or photo, and wait for the result. With a raw body, give `?fps=`."""
    return Response(await analysed(request, backend, owner), media_type="application/json")


@v1.post("/score", responses=documented(408, 413, 422, 429), openapi_extra=CONTEXT_SCHEMA)
async def score(request: Request, backend: Serving, owner: Owner) -> Score:
    """Score text, daily behaviour or both, with no video."""
    lanes = backend.score_lanes
    with lanes.places.hold(owner) as admitted:
        if not admitted:
            raise Problem("busy", "The server has all the texts that it can take.")
        context = read_context(b"".join([each async for each in chunks(request, MAX_CONTEXT_MB)]))
        work = lanes.run(lambda: SelfReportScores(context, lanes.models).alone())
        result = await while_connected(request, work)
    backend.metrics.labels.labels(result.stress.label).inc()
    return result


@v1.post("/stream/tickets", responses=documented(429, 503))
async def ticket(backend: Serving) -> Ticket:
    """A ticket that opens one stream, as `/v1/stream?ticket=`, so that a browser holds no key."""
    return await backend.tickets.issue()


@v1.get("/models")
async def models(backend: Serving) -> ModelList:
    """Each model's version, training data, licence, measured results and device."""
    setup = backend.setup
    return ModelList(
        models=[
            ServedModel(**dict(folder.manifest), device=setup.device_of(name))
            for name, folder in setup.models.folders.items()
        ]
    )
