"""The Dockerfile, with no engine to build it."""

import json
import shutil
import sys
from functools import partial

import httpx
import pytest

from tests.deploy import dockerfile
from tests.deploy.programs import answers, attempt, output, running
from tests.deploy.stack import on_loopback
from tests.media import ROOT
from tests.servers import free_port


@pytest.mark.skipif(not shutil.which("hadolint"), reason="hadolint is not installed")
def test_hadolint_finds_nothing():
    assert output("hadolint", dockerfile.FILE) == ""


def test_shellcheck_finds_nothing_in_the_run_steps_or_the_scripts():
    for stage in ("install-cpu", "install-gpu", "cpu", "gpu"):
        lines = [text for instruction, text in dockerfile.steps(stage) if instruction == "RUN"]
        assert output("shellcheck", "--shell=sh", "-", input="\n".join(lines)) == ""
    assert output("shellcheck", "docker/up", "docker/make-secrets", ".ci/run", cwd=ROOT) == ""


def test_an_image_runs_as_a_numbered_user_who_is_not_root(device):
    # Kubernetes cannot tell from a name that a user is not root.
    assert all(int(number) > 0 for number in dockerfile.last(device, "USER").split(":"))


def test_the_health_check_and_the_default_command_use_the_exposed_port(device):
    port = dockerfile.last(device, "EXPOSE")
    _, script, checked = json.loads(dockerfile.last(device, "HEALTHCHECK").partition(" CMD ")[2])
    assert checked == port == dockerfile.default_arguments(device)[-1]
    assert ("COPY", f"docker/healthcheck.py {script}") in dockerfile.steps(device)


def test_the_context_holds_what_the_steps_name_and_no_secret(tmp_path):
    dockerfile.copy_context(tmp_path)
    assert (tmp_path / "scripts" / "install-gpu").stat().st_mode & 0o111
    assert [each.name for each in (tmp_path / "docker").iterdir()] == ["healthcheck.py"]


def test_the_cpu_install_steps_give_a_server_that_analyses(tmp_path, clip, run):
    image = dockerfile.Rehearsal(tmp_path / "image", "install-cpu")
    image.build()
    source, installed, _ = dockerfile.last("cpu", "COPY").split()
    assert source == "--from=install-cpu"
    (name,) = json.loads(dockerfile.last("cpu", "ENTRYPOINT"))
    command = shutil.which(name, path=image.env["PATH"])
    assert command.startswith(image.moved(installed))

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    check = partial(attempt, sys.executable, ROOT / "docker" / "healthcheck.py", str(port))
    assert "No answer" in check().stderr
    settings = {"STRESSLENS_WORKERS": "1", "STRESSLENS_STORE_URL": str(tmp_path / "store")}
    with running(
        command,
        *on_loopback(dockerfile.default_arguments("cpu"), port),
        log=tmp_path / "log",
        cwd=tmp_path,
        env=image.env | settings,
    ) as wait_for:
        wait_for(partial(answers, f"{url}/readyz"))
        assert check().returncode == 0
        video = {"video": clip.read_bytes()}
        reply = httpx.post(f"{url}/v1/analyze", files=video, timeout=60, trust_env=False)
    assert reply.json()["stress"]["score"] == pytest.approx(run(clip).stress.score, abs=1e-3)
