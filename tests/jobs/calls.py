import json
from contextlib import suppress

import psutil

from tests.service.calls import eventually


def submit(server, path, headers=None, **fields):
    """Return the job's address."""
    files = {"video": (path.name, path.read_bytes())}
    accepted = server.client.post("/v1/jobs", files=files, data=fields, headers=headers)
    assert accepted.status_code == 202, accepted.text
    return accepted.headers["location"]


def state(server, job, headers=None):
    return server.client.get(job, headers=headers).raise_for_status().json()


def ended(server, job, headers=None):
    found = state(server, f"{job}?wait=60", headers)
    assert found["status"] in ("done", "failed")
    return found


def under_way(server, job):
    eventually(lambda: state(server, job)["progress"] > 0)


def names(store):
    """The last part of every name in the store, except the file of a readiness check."""
    found = (name for part in ("jobs", "work") for name in store.files(part) if "probe" not in name)
    return sorted(name.rpartition("/")[2] for name in found)


def not_ready(server):
    """Wait until /readyz fails, and return what it says."""
    return eventually(lambda: server.client.get("/readyz").json().get("detail"))


def metric(server, series):
    lines = server.client.get("/metrics").text.splitlines()
    (value,) = (line.split()[-1] for line in lines if line.startswith(f"stresslens_{series} "))
    return float(value)


def log_lines(folder):
    """After a kill, Python adds a plain warning of its own."""
    lines = (folder / "log").read_text().splitlines()
    return [json.loads(line) for line in lines if "resource_tracker" not in line]


def stop(server):
    """As systemd does, this signals every process of the service."""
    for process in (*server.process.children(), server.process):
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    eventually(lambda: server.process.status() == psutil.STATUS_ZOMBIE)


KEPT = ["end.json", "job.json", "result.json"]
