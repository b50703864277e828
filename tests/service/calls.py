import os
import subprocess
import time

from tests.servers import STRESSLENS


def post(server, path, headers=None, **fields):
    files = {"video": (path.name, path.read_bytes())}
    return server.client.post("/v1/analyze", files=files, data=fields, headers=headers)


def problem(response, status, code):
    """Check a problem document, and return its detail."""
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert (response.status_code, document["status"], document["code"]) == (status, status, code)
    return document["detail"]


def stresslens(*arguments, cwd=None, **env):
    return subprocess.run(
        [STRESSLENS, *arguments],
        cwd=cwd,
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=120,
    )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
