"""The routes that answer at once."""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel

from stresslens.models import Device, Manifest
from stresslens.options import given_self_report
from stresslens.schema import Analysis, Score
from stresslens.scoring.overall import SelfReportScores
from stresslens_service.api.access import Owner, authorise
from stresslens_service.api.components import CurrentBackend
from stresslens_service.api.intake import analysed, while_connected
from stresslens_service.api.openapi import CONTEXT_SCHEMA, MAX_CONTEXT_MB, UPLOAD_SCHEMA
from stresslens_service.api.problems import Problem, documented
from stresslens_service.api.tickets import Ticket
from stresslens_service.api.upload import as_text, chunks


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
async def analyze(request: Request, backend: CurrentBackend, owner: Owner) -> Response:
    """Analyse one video or photo, and wait for the result. With a raw body, give `?fps=`."""
    return Response(await analysed(request, backend, owner), media_type="application/json")


@v1.post("/score", responses=documented(408, 413, 422, 429), openapi_extra=CONTEXT_SCHEMA)
async def score(request: Request, backend: CurrentBackend, owner: Owner) -> Score:
    """Score text, daily behaviour or both, with no video."""
    executor = backend.score_executor
    with executor.limit.try_acquire(owner) as admitted:
        if not admitted:
            raise Problem("busy", "The server has all the texts that it can take.")
        body = b"".join([each async for each in chunks(request, MAX_CONTEXT_MB)])
        self_report = given_self_report(as_text(body, "The body"))
        work = executor.run(lambda: SelfReportScores(self_report, backend.models).without_video())
        result = await while_connected(request, work)
    backend.metrics.labels.labels(result.stress.label).inc()
    return result


@v1.post("/stream/tickets", responses=documented(429, 503))
async def ticket(backend: CurrentBackend) -> Ticket:
    """A ticket that opens one stream, as `/v1/stream?ticket=`, so that a browser holds no key."""
    return await backend.tickets.issue()


@v1.get("/models")
async def models(backend: CurrentBackend) -> ModelList:
    """Each model's version, training data, licence, measured results and device."""
    setup = backend.setup
    return ModelList(
        models=[
            ServedModel(**dict(folder.manifest), device=setup.device_of(name))
            for name, folder in setup.models.folders.items()
        ]
    )
