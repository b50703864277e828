"""`./run`, a wheel and an install from git each work outside this checkout, with nothing else."""

import json
import subprocess
import sys

import pytest

from tests.media import ROOT
from tests.servers import serving
from tests.service.calls import post


def call(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_readmes_command_installs_serves_and_analyses_in_a_fresh_clone(tmp_path, clip):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    call("git", "clone", "--quiet", ROOT, tmp_path, cwd=tmp_path)
    with serving(tmp_path / "run", STRESSLENS_WORKERS="1") as server:
        by_server = post(server, clip).json()["stress"]
    assert json.loads(call("./run", "analyze", "--json", clip, cwd=tmp_path))["stress"] == by_server


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_and_analyses(tmp_path, clip, run, source):
    if source == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (target,) = tmp_path.glob("stresslens-*.whl")
    elif (ROOT / ".git").exists():
        target = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    call(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    programs = tmp_path / "env" / "bin"
    call(programs / "pip", "install", "--no-compile", target, cwd=tmp_path)

    assert "torch" not in call(programs / "pip", "list", cwd=tmp_path)
    assert str(ROOT) not in call(programs / "stresslens", "doctor", cwd=tmp_path)
    by_cli = json.loads(call(programs / "stresslens", "analyze", "--json", clip, cwd=tmp_path))
    with serving(programs / "stresslens", cwd=tmp_path, STRESSLENS_WORKERS="1") as server:
        assert post(server, clip).json()["stress"] == by_cli["stress"]
    assert by_cli["stress"]["score"] == pytest.approx(run(clip).stress.score, abs=1e-3)
