import signal
import sys
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
import pytest
from redis import Redis

from stresslens_workers.store import open_store
from tests.deploy.programs import answers, program, running
from tests.servers import free_port, redis_server, serving


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    url = f"http://127.0.0.1:{(port := free_port())}"
    moto = Path(sys.executable).with_name("moto_server")
    log = tmp_path_factory.mktemp("s3") / "log"
    with running(moto, "--host", "127.0.0.1", "--port", str(port), log=log) as wait_for:
        wait_for(partial(answers, url))
        httpx.put(f"{url}/bucket", trust_env=False).raise_for_status()
        yield url


@pytest.fixture
def store_url(request, tmp_path, monkeypatch):
    """A folder, or with the indirect parameter `s3`, a bucket."""
    if getattr(request, "param", "folder") == "folder":
        return str(tmp_path / "store")
    monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue("s3"))
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return f"s3://bucket/{uuid.uuid4().hex}"


@pytest.fixture
def store(store_url):
    return open_store(store_url)


@pytest.fixture
def start(store_url, tmp_path):
    """Starts a server or a worker on the test's store. All of them log to one file."""
    usual = {"STORE_URL": store_url, "WORKERS": "1", "DRAIN_S": "1"}
    with ExitStack() as stack:

        def started(role=None, **settings):
            env = {f"STRESSLENS_{name}": value for name, value in (usual | settings).items()}
            log = tmp_path / "log"
            return stack.enter_context(serving(role=role, log=log, TMPDIR=str(tmp_path), **env))

        yield started


class Cluster:
    def __init__(self, start, folder, stack):
        self._folder, self._port, self._stack = folder, free_port(), stack
        self.url = f"redis://127.0.0.1:{self._port}"
        self.start = partial(start, REDIS_URL=self.url)
        self.start_redis()

    def start_redis(self):
        self._redis = self._stack.enter_context(redis_server(self._folder, self._port))

    def keys(self, *patterns):
        with Redis("127.0.0.1", self._port) as redis:
            return [key for pattern in patterns for key in redis.keys(pattern)]

    def pause_redis(self, seconds):
        self._redis.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._redis.send_signal(signal.SIGCONT)

    def kill_redis(self):
        self._redis.kill()
        self._redis.wait()


@pytest.fixture
def redis_stack():
    program("redis-server")
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def cluster(redis_stack, start, tmp_path):
    """Redis is set up first, so that it outlasts the others."""
    return Cluster(start, tmp_path, redis_stack)
