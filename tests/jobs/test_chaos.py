"""Every fault in a random order, after which each accepted job is right and nothing is left."""

import random
import shutil
import time
from collections import Counter
from itertools import count

import psutil
import pytest

from tests.jobs.calls import (
    KEPT,
    ended,
    log_lines,
    names,
    not_ready,
    state,
    stop,
    submit,
    under_way,
)
from tests.jobs.faults import full_disk, install_model, unmounted
from tests.media import astronaut, man, scenery, write_video
from tests.service.calls import eventually, post

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="the full disk is made with prlimit")
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))]


def without_versions(result):
    return result | {"models": None}


@pytest.fixture(scope="module")
def expected(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chaos")
    files = [
        write_video(folder / f"{frames}.mp4", [picture] * frames)
        for picture, frames in ((astronaut(), 90), (man(), 120), (scenery(), 150))
    ]
    return {file: without_versions(post(server, file).json()) for file in files}


class Deployment:
    """Each fault that is listed in `faults` strikes, and is then mended as an operator would."""

    def __init__(self, start, cluster, folder, rng, long_clip):
        self._cluster, self._folder, self._rng, self._long_clip = cluster, folder, rng, long_clip
        self._versions = (f"2.{minor}" for minor in count())
        models_dir = install_model(folder / "models", next(self._versions))
        self._start = lambda role: (cluster.start if cluster else start)(
            role, MODELS_DIR=models_dir, DRAIN_S="0"
        )
        roles = (None, "ingest", "score") if cluster else (None,)
        self.nodes = {role: self._start(role) for role in roles}
        self.faults = [self.fill_disk, self.unmount, self.update_model, self.crash]
        self.faults += [lambda role=role: self.terminate(role) for role in roles]
        self.faults += [lambda role=role: self.kill(role) for role in roles]
        if cluster:
            self.faults += [self.restart_redis, self.wipe_redis]

    @property
    def api(self):
        return self.nodes[None]

    @property
    def decoder(self):
        return self.nodes.get("ingest", self.api)

    def fill_disk(self):
        with full_disk(*self.nodes.values()):
            assert all("store" in not_ready(node) for node in self.nodes.values())
            time.sleep(1.5)

    def unmount(self):
        with unmounted(self._folder / "store"):
            assert all("store" in not_ready(node) for node in self.nodes.values())
            time.sleep(1)
            if self._cluster:
                self.restart_redis()

    def update_model(self):
        """Cancelling a running job starts a new process, which finds that the models differ."""
        under_way(self.api, job := submit(self.api, self._long_clip))
        install_model(self._folder / "models", next(self._versions))
        self.api.client.delete(job).raise_for_status()
        assert "models" in not_ready(self.decoder)
        for role in self.nodes:
            self.terminate(role)

    def crash(self):
        for process in self.decoder.workers():
            process.kill()

    def terminate(self, role):
        stop(self.nodes[role])
        self.nodes[role] = self._start(role)

    def kill(self, role):
        self.nodes[role].process.kill()
        self.nodes[role] = self._start(role)

    def restart_redis(self):
        self._cluster.kill_redis()
        time.sleep(self._rng.random())
        self._cluster.start_redis()

    def wipe_redis(self):
        self._cluster.kill_redis()
        shutil.rmtree(self._folder / "appendonlydir")
        self._cluster.start_redis()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("clustered", [False, True], ids=["alone", "cluster"])
def test_no_accepted_job_is_lost(request, clustered, seed, expected, long_clip, store, tmp_path):
    rng, jobs = random.Random(seed), {}
    cluster = request.getfixturevalue("cluster") if clustered else None
    service = Deployment(request.getfixturevalue("start"), cluster, tmp_path, rng, long_clip)
    for fault in rng.sample(service.faults, len(service.faults)):
        for file in rng.choices(list(expected), k=3):
            jobs[submit(service.api, file)] = file
        time.sleep(rng.random() * 0.6)
        fault()

    for job, file in jobs.items():
        found = ended(service.api, job)
        assert (found["error"], without_versions(found["result"] or {})) == (None, expected[file])
    assert len(state(service.api, "/v1/jobs?limit=200")["jobs"]) == len(jobs)
    eventually(lambda: names(store) == sorted(KEPT * len(jobs)) and not store.files("queue"))
    for node in service.nodes.values():
        eventually(lambda node=node: node.client.get("/readyz").is_success)
    assert len(list(tmp_path.glob("stresslens-uploads-*"))) == len(service.nodes)
    assert list(tmp_path.glob("stresslens-uploads-*/*")) == []
    if cluster:
        eventually(lambda: not cluster.keys("*.msgs", "*states", "*__acks__*"))
    ends = Counter(each["job"] for each in log_lines(tmp_path) if "outcome" in each)
    assert set(ends.values()) == {1}
