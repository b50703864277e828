"""Each command in the manual is run as it is written, or is listed here with the reason."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from typer.main import get_command

from stresslens_exporters.cli import app
from tests.deploy.programs import program
from tests.docs.pages import PAGES, blocks, commands
from tests.media import ROOT, astronaut, write_tracks, write_video
from tests.servers import STRESSLENS, free_port, redis_server, serving
from tests.service.calls import post, stresslens

# These take up to an hour, or need a GPU. `tests/training` runs their code on less data.
ONLY_PARSED = (
    r"stresslens-train (emotion|video|quality|appearance|text|behaviour|export --tensorrt) "
)
NOT_RUN = {
    r"\./run$|\./run analyze": "test_install.py runs them in a fresh clone",
    r"\./check$": "it is what runs this",
    r"pip install": "the tests' environment has that extra",
    r"docker/|kubectl ": "they need a container engine: see tests/deploy",
    r"scripts/install-gpu|STRESSLENS_DEVICE=cuda": "they need a GPU",
    r"\.venv/bin/python examples/webcam\.py": "test_examples.py gives it a file for a camera",
    r"\.venv/bin/python -m benchmarks": "test_benchmarks.py runs a part of them",
    r"python -m stresslens_exporters\.third_party|python3 -m venv|peers/": "they install gigabytes",
}


class Reader:
    """Someone at a shell. Only ports, the store, a job's id and the epochs differ from the page."""

    def __init__(self, folder, server, stack):
        self.folder, self.server, self._stack = folder, server, stack
        self._exported, self.said = {}, []

    def follow(self, page):
        for command in commands(page):
            if not any(re.match(start, command) for start in (*NOT_RUN, ONLY_PARSED)):
                self._type(command)
        return self.said

    def _type(self, command):
        words = shlex.split(command)
        settings = dict(word.split("=", 1) for word in words if word.startswith("STRESSLENS_"))
        if words[0] == "export":
            self._exported |= self._on_this_machine(settings)
        elif started := re.search(r"stresslens (?:serve|worker (\w+))", command):
            env = self._exported | settings | {"STRESSLENS_WORKERS": "1"}
            running = self._stack.enter_context(serving(cwd=self.folder, role=started[1], **env))
            self.server = self.server if started[1] else running
        else:
            self.said.append(self._run(command))

    def _on_this_machine(self, settings):
        program("redis-server")
        self._stack.enter_context(redis_server(self.folder, port := free_port()))
        moved = {"6379": str(port), "/shared": str(self.folder)}
        return {n: re.sub("|".join(moved), lambda m: moved[m[0]], v) for n, v in settings.items()}

    def _run(self, command):
        if command.startswith("curl "):
            program("curl")
            command = command.replace("curl ", "curl --fail-with-body --noproxy '*' ", 1)
        command = command.replace("localhost:8000", self.server.client.base_url.netloc.decode())
        command += " --epochs 2" * command.startswith("stresslens-train fit")
        if "fe70…" in command:
            command = command.replace("fe70…", json.loads(self.said[-1])["id"])
        env = os.environ | {"PATH": f"{STRESSLENS.parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            command, shell=True, cwd=self.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout


@pytest.fixture
def reader(tmp_path, clip, server):
    shutil.copy(clip, tmp_path / "clip.mp4")
    with ExitStack() as stack:
        yield Reader(tmp_path, server, stack)


def test_the_readme(reader):
    (analysis,) = map(json.loads, reader.follow("README"))
    assert (analysis["source"], analysis["stress"]["label"]) == ("clip.mp4", "low")


def test_the_python_examples(reader, monkeypatch, capsys):
    monkeypatch.chdir(reader.folder)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    code = "".join(blocks("README", "python") + blocks("python", "python"))
    exec(code.replace("localhost:8000", reader.server.client.base_url.netloc.decode()), names := {})
    assert (names["result"].stress.label, names["reading"].label) == ("low", "low")
    assert "not_a_video The file is not a video" in capsys.readouterr().out


def test_the_architectures_new_signal_reaches_results_and_tables(tmp_path, clip):
    """It is added to a copy of the library, in the three steps that the page gives."""
    library = shutil.copytree(ROOT / "stresslens", tmp_path / "stresslens")
    file, field, listed = blocks("architecture", "python")
    (library / "signals/brightness.py").write_text(file)
    imported = "from stresslens.signals.brightness import BrightnessEstimator\n"
    for name, before, added in [
        ("schema.py", "    head_motion_deg_s: float | None = None\n", field),
        ("scoring/frames.py", '    "head_pose": HeadPoseEstimator,\n', listed),
        ("scoring/frames.py", "import numpy as np\n", imported),
    ]:
        (library / name).write_text((library / name).read_text().replace(before, before + added))
    arguments = "analyze", "--json", "--summary", "a.csv", clip
    result = json.loads(stresslens(*arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path)).stdout)
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert float(row[list(row)[-1]]) == result["signals"]["brightness"] > 0


def test_the_api(reader):
    form, raw, score = map(json.loads, reader.follow("api"))
    assert form["video"]["frames_analysed"] == 5
    assert raw == form | {"source": "upload"}
    assert score["stress"]["label"] == "high"


def test_files(reader, clip):
    program("ffmpeg")
    write_tracks(reader.folder / "meeting.mp4", clip, clip)
    posted, printed = reader.follow("files")
    assert (json.loads(posted)["video"]["track"], "track 1" in printed) == (1, True)


def test_jobs(reader):
    accepted, job = map(json.loads, reader.follow("jobs"))
    assert (accepted["status"], job["source"]) == ("queued", "clip.mp4")
    # Other tests share the server, and list its jobs.
    reader.server.client.delete(f"/v1/jobs/{job['id']}").raise_for_status()


def test_the_stream(reader):
    (ticket,) = map(json.loads, reader.follow("stream"))
    assert ticket["expires_in_s"] == 30


def test_the_command_line(reader, clip):
    shutil.copytree(clip.parent, reader.folder / "recordings")
    files, text = reader.follow("cli")
    assert ("low" in files, "high" in text) == (True, True)
    for name in ("files.csv", "frames.csv", "report.html"):
        assert "clip.mp4" in (reader.folder / name).read_text()


def test_a_cluster(reader, clip):
    reader.follow("operations")
    assert post(reader.server, clip).json()["stress"]["label"] == "low"
    assert 'dependency="redis"} 1' in reader.server.client.get("/metrics").text


def test_your_own_data(reader, clip):
    """The page's manifest, for each of five people."""
    (videos := reader.folder / "study/videos").mkdir(parents=True)
    header, *rows = blocks("own-data", "csv")[0].splitlines()
    names = ("ann", "bo", "cy", "di", "ed")
    for shift, name in enumerate(names):
        faces = [np.roll(astronaut(), shift, 1)] * 20
        times_s = [start_s + tenth / 10 for start_s in (0, 120) for tenth in range(10)]
        write_video(videos / f"{name}.mp4", faces, times_s=times_s)
    everyone = [row.replace("ann", name) for name in names for row in rows]
    (reader.folder / "study/manifest.csv").write_text("\n".join([header, *everyone]))
    assert "train: 3 people; 3 low, 3 high" in reader.follow("own-data")[0]
    assert post(reader.server, clip).json()["models"]["stg_tcn"] == "custom"


def test_no_other_page_has_a_command_that_is_left_unchecked(clip):
    followed = {"README", "api", "files", "jobs", "stream", "cli", "operations", "own-data"}
    for page in PAGES:
        for command in commands(page):
            if re.match(ONLY_PARSED, command):
                _, name, *arguments = shlex.split(command.replace("FACE_VIDEO", str(clip)))
                get_command(app).commands[name].make_context(name, arguments)
            elif page not in followed and command not in commands("own-data"):
                assert any(re.match(start, command) for start in NOT_RUN), command
