"""`./run`, a wheel and an install from git each work outside this checkout, with nothing else."""

import json
import shutil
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
def test_an_installed_copy_serves_and_analyses(tmp_path, clip, run, source, monkeypatch):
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

    # Users have modules of these names, and Python finds theirs first.
    for name in ("service.py", "workers/__init__.py", "models_onnx.py", "exporters.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('The wrong module was imported.')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (record,) = tmp_path.glob("env/lib/*/site-packages/stresslens-*.dist-info/RECORD")
    installed = [line.removeprefix("../../../bin/") for line in record.read_text().splitlines()]
    assert all(line.startswith("stresslens") for line in installed)
    assert any(line.startswith("stresslens/py.typed") for line in installed)

    assert "torch" not in call(programs / "pip", "list", cwd=tmp_path)
    assert str(ROOT) not in call(programs / "stresslens", "doctor", cwd=tmp_path)
    shutil.copy(clip, tmp_path)
    by_cli = json.loads(call(programs / "stresslens", "analyze", "--json", clip.name, cwd=tmp_path))
    code = (
        "import sys, stresslens\n"
        "for each in (stresslens, stresslens.Client(sys.argv[1])):\n"
        "    print(each.analyze('clip.mp4').to_json())"
    )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving(programs / "stresslens", cwd=tmp_path, STRESSLENS_WORKERS="1") as server:
        printed = call(programs / "python", "-c", code, str(server.client.base_url), cwd=tmp_path)
        assert [*map(json.loads, printed.splitlines()), post(server, clip).json()] == [by_cli] * 3
    assert by_cli["stress"]["score"] == pytest.approx(run(clip).stress.score, abs=1e-3)
