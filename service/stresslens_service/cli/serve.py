"""`stresslens serve` and `stresslens worker`."""

import ipaddress
import math
import socket
from contextlib import suppress

import uvicorn

from stresslens.errors import SettingsError
from stresslens_service.api.app import create_app, create_worker
from stresslens_service.api.components import Components
from stresslens_service.api.server import Server
from stresslens_service.logs import start_logging
from stresslens_service.settings import Settings
from stresslens_service.stream.messages import MAX_FRAME_BYTES
from stresslens_workers.job_queue import Stage


def run(host: str, port: int, *, no_auth: bool, stage: Stage | None = None) -> None:
    settings = Settings.load()
    if not (settings.api_keys or no_auth or _is_loopback(host)):
        raise SettingsError(
            f"Anyone who can reach '{host}' could use this server. Set STRESSLENS_API_KEYS, "
            "or pass --no-auth if something else guards it."
        )
    if stage and not settings.redis_url:
        raise SettingsError("A worker needs STRESSLENS_REDIS_URL. Alone, 'serve' runs the jobs.")
    if stage == "ingest":
        settings = settings.model_copy(update={"device": "cpu"})
    start_logging()
    components = Components(settings, stage)
    app = create_worker(components) if stage else create_app(components)
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        lifespan="on",
        timeout_graceful_shutdown=math.ceil(settings.drain_s),
        log_config=None,
        access_log=False,
        # A frame somewhat over the limit gets an error. One over this ends the connection.
        ws_max_size=2 * MAX_FRAME_BYTES,
        # Images are compressed already.
        ws_per_message_deflate=False,
    )
    server = Server(config, components.stopping, components.scratch.cleanup)
    with suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        raise SystemExit(1)


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None)
    except socket.gaierror as error:
        raise SettingsError(f"--host '{host}' is not an address: {error.strerror}.") from error
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
