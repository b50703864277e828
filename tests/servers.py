"""Real `stresslens` processes, for the benchmarks and the tests."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

STRESSLENS = Path(sys.executable).with_name("stresslens")


@dataclass(frozen=True)
class Server:
    client: httpx.Client
    process: psutil.Process

    @property
    def stream_url(self) -> str:
        return f"ws://127.0.0.1:{self.client.base_url.port}/v1/stream"

    @property
    def cpu_s(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.workers()))

    def workers(self) -> list[psutil.Process]:
        found = []
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                if "--multiprocessing-fork" in child.cmdline():
                    found.append(child)
        return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    command: Path = STRESSLENS,
    cwd: Path | None = None,
    *,
    role: str | None = None,
    log: Path | None = None,
    **env: str,
) -> Iterator[Server]:
    """The server, or with a `role` a worker. Its store is a new folder unless `env` names one."""
    port = free_port()
    arguments = [str(command), *(["worker", role] if role else ["serve"]), "--port", str(port)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        (log := log or Path(scratch, "log")).open("a") as output,
        subprocess.Popen(
            arguments,
            env=os.environ | {"STRESSLENS_STORE_URL": f"{scratch}/store"} | env,
            cwd=cwd,
            stdout=output,
            stderr=output,
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=1800, trust_env=False) as client,
    ):
        try:
            if not _becomes_ready(process, client):
                raise RuntimeError(f"It did not become ready:\n{log.read_text()}")
            yield Server(client, psutil.Process(process.pid))
        finally:
            process.terminate()


@contextmanager
def redis_server(folder: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Append-only, as in the deployments, and with its data in `folder`."""
    options = ["--bind", "127.0.0.1", "--port", str(port), "--appendonly", "yes", "--save", ""]
    with (
        subprocess.Popen(
            ["redis-server", *options], cwd=folder, stdout=subprocess.DEVNULL
        ) as redis,
        Redis("127.0.0.1", port, retry=Retry(ConstantBackoff(0.05), 600)) as client,
    ):
        try:
            client.ping()
            yield redis
        finally:
            redis.terminate()


@contextmanager
def cluster() -> Iterator[list[Server]]:
    """A server, an ingest worker and a score worker, with Redis and a folder for a store."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        stack.enter_context(redis_server(Path(folder), port := free_port()))
        shared = {
            "STRESSLENS_REDIS_URL": f"redis://127.0.0.1:{port}",
            "STRESSLENS_STORE_URL": f"{folder}/store",
            "STRESSLENS_WORKERS": "1",
        }
        yield [
            stack.enter_context(serving(STRESSLENS, None, role=role, log=None, **shared))
            for role in (None, "ingest", "score")
        ]


def _becomes_ready(process: subprocess.Popen[bytes], client: httpx.Client) -> bool:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/readyz").is_success:
                return True
        time.sleep(0.02)
    return False
