import csv
import hashlib
import json
import os
import pty
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from stresslens_service import report
from stresslens_service.cli.main import app
from stresslens_service.cli.writers import OutputError, OutputPaths, OutputWriter
from tests.media import astronaut, scenery, write_photo
from tests.servers import STRESSLENS
from tests.service.calls import eventually, stresslens

BOTH = ("--csv", "frames.csv", "--summary", "files.csv")


def cli(*arguments, **env):
    return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)


def rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def study(tmp_path, clip, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study" / "day 2").mkdir(parents=True)
    shutil.copy(clip, "study/a.mp4")
    shutil.copy(clip, "study/day 2/a.MP4")
    write_photo(Path("study/empty.jpg"), scenery())
    Path("study/notes.txt").write_text("not footage")
    Path("study/._a.mp4").write_text("left by macOS")


def test_the_default_output_is_readable():
    result = cli("analyze", "study/a.mp4", "study/empty.jpg")
    assert result.exit_code == 0
    for text in ("low (0.0", "not a diagnosis", "happiness", "unknown (no_face"):
        assert text in result.stdout


def test_a_folder_gives_one_json_line_per_file_once():
    result = cli("analyze", "study", "./study/a.mp4", "--json")
    sources = [json.loads(line)["source"] for line in result.stdout.splitlines()]
    assert sources == ["study/a.mp4", "study/empty.jpg", "study/day 2/a.MP4"]
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_bad_file_is_reported_and_the_rest_go_on():
    Path("nothing").mkdir()
    result = cli("analyze", "study/notes.txt", "absent.mp4", "nothing", "study/a.mp4", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["source"] == "study/a.mp4"
    for text in (
        "notes.txt: The file is not a video",
        "absent.mp4: No such file",
        "holds no videos",
    ):
        assert text in result.stderr


def test_tables_hold_the_json_numbers():
    analysis = json.loads(cli("analyze", "study", "--json", *BOTH).stdout.splitlines()[0])
    frames, files = rows("frames.csv"), rows("files.csv")
    assert [float(row["stress"]) for row in frames[:10]] == [
        m["stress"] for m in analysis["timeline"]
    ]
    assert float(frames[0]["fear"]) == analysis["timeline"][0]["face"]["emotions"]["fear"]
    assert (len(frames), frames[10]["stress"], frames[10]["box_x"]) == (21, "", "")
    assert float(files[0]["score"]) == analysis["stress"]["score"]
    assert [files[1][name] for name in ("label", "score", "reason")] == ["unknown", "", "no_face"]


def test_a_rerun_skips_what_is_done_retries_what_failed_and_loses_no_row(clip, monkeypatch):
    Path("study/b.mp4").write_text("still copying")
    assert cli("analyze", "study", *BOTH).exit_code == 1
    assert "not a video" in rows("files.csv")[1]["error"]
    shutil.copy(clip, "study/b.mp4")
    monkeypatch.chdir("study")
    result = cli("analyze", ".", "--json", "--csv", "../frames.csv", "--summary", "../files.csv")
    assert (result.exit_code, json.loads(result.stdout)["source"]) == (0, "b.mp4")
    assert [row["label"] for row in rows("../files.csv")] == ["low", "unknown", "low", "low"]
    assert len(rows("../frames.csv")) == 31


def test_a_run_that_was_interrupted_between_the_tables_repeats_no_frame():
    cli("analyze", "study", *BOTH)
    whole = rows("frames.csv"), rows("files.csv")
    lines = Path("files.csv").read_bytes().splitlines(keepends=True)
    Path("files.csv").write_bytes(b"".join(lines[:-1]))
    cli("analyze", "study", *BOTH)
    assert (rows("frames.csv"), rows("files.csv")) == whole


def test_a_summary_that_a_spreadsheet_saved_is_resumed():
    cli("analyze", "study/a.mp4", "--summary", "files.csv")
    (row,) = rows("files.csv")
    row = {"my note": " keep me "} | row | {"score": row["score"].replace(".", ",")}
    title = '"My study, first wave\n'
    Path("files.csv").write_text(
        f"{title}{';'.join(row).replace(';label', '; Label')}\n;;\n{';'.join(row.values())}",
        encoding="utf-8",
    )
    assert "Skipping 1 of 3" in cli("analyze", "study", "--summary", "files.csv").stderr
    kept_title, table = Path("files.csv").read_text(encoding="utf-8-sig").split("\n", 1)
    assert f"{kept_title}\n" == title
    first, _, last = csv.DictReader(table.splitlines(), delimiter=";")
    assert first == row
    assert last["score"] == row["score"]


def test_a_summary_with_fewer_columns_gains_the_rest():
    Path("files.csv").write_text(f"source,label,path\na,low,{Path('study/a.mp4').resolve()}\n")
    assert "Skipping 1 of 3" in cli("analyze", "study", "--summary", "files.csv").stderr
    first, _, last = rows("files.csv")
    assert (first["label"], first["fuse_label"], last["fuse_label"]) == ("low", "", "neutral")
    assert "lacks t_s" in cli("analyze", "study", "--csv", "files.csv").stderr


@pytest.mark.parametrize("option", ["--csv", "--summary", "--report"])
@pytest.mark.parametrize("name", ["study/a.mp4", "study/notes.txt"])
def test_a_file_that_is_not_our_table_is_never_overwritten(option, name):
    before = Path(name).read_bytes()
    result = cli("analyze", "study", option, name)
    assert (result.exit_code, Path(name).read_bytes()) == (2, before)
    assert "left as it is" in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"source,label,path\na,low,/a,extra\n", "row 2: it has more cells"),
        (b"source,label,path,Label\n", "two columns named 'label'"),
        (b"source,label,path\ncaf\xe9,low,/a\n", "CSV UTF-8"),
    ],
)
def test_a_table_that_cannot_be_rewritten_whole_is_left_alone(content, cause):
    (summary := Path("files.csv")).write_bytes(content)
    with pytest.raises(OutputError, match=cause):
        OutputWriter([], OutputPaths(None, summary, None))
    assert summary.read_bytes() == content


def test_a_report_from_an_older_version_keeps_its_results_and_gets_the_current_scripts():
    Path("files.csv").write_text("source,label,path\na.mp4,low,/a.mp4\n")
    file_id = hashlib.sha256(b"/a.mp4").hexdigest()[:16]
    result = f'<script type="application/json" data-file="{file_id}">{{"source":"a"}}</script>\n'
    first_line = "<!doctype html><!-- StressLens report, format 1 -->"
    (path := Path("report.html")).write_text(f"{first_line}\n<script>old()</script>\n{result}")
    OutputWriter([], OutputPaths(None, Path("files.csv"), path))
    assert path.read_text(encoding="utf-8") == report.head() + result


def test_odd_file_names_stay_text():
    photo = write_photo(Path("a.jpg"), astronaut())
    names = ["=1+1.jpg", '[red]a,"b"\x1b.jpg', os.fsdecode(b"caf\xe9.jpg")]
    for name in names:
        shutil.copy(photo, name)
    assert cli("analyze", *names, *BOTH).exit_code == 0
    expected = ["'=1+1.jpg", '[red]a,"b"\\x1b.jpg', "caf\\xe9.jpg"]
    assert [row["source"] for row in rows("files.csv")] == expected
    assert "Skipping 3 of 3" in cli("analyze", *names, *BOTH).stderr


def test_a_name_that_the_terminal_cannot_spell_is_escaped():
    write_photo(Path("é.jpg"), scenery())
    assert stresslens("analyze", "é.jpg", PYTHONIOENCODING="ascii").stdout.startswith("\\xe9.jpg")


def test_a_terminal_gets_a_progress_bar_apart_from_the_results():
    screen, terminal = pty.openpty()
    command = [STRESSLENS, "analyze", "--json", "study/a.mp4"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                drawn += chunk
        os.close(screen)
        assert json.loads(process.stdout.read())["source"] == "study/a.mp4"
    assert b"1/1 study/a.mp4:   0%|" in drawn


def test_an_option_is_not_taken_for_a_tables_name():
    result = stresslens("analyze", "study/a.mp4", "--csv", "--summary")
    assert (result.returncode, Path("--summary").exists()) == (2, False)


@pytest.mark.parametrize("fps", ["0", "nan", "500"])
def test_a_bad_fps_is_a_usage_error(fps):
    assert cli("analyze", "study", "--fps", fps).exit_code == 2


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"STRESSLENS_API_KEY": "secret"}, "Did you mean STRESSLENS_API_KEYS?"),
        ({"STRESSLENS_API_KEYS": " , "}, "STRESSLENS_API_KEYS"),
        ({"STRESSLENS_WORKERS": "0"}, "STRESSLENS_WORKERS"),
        ({"STRESSLENS_MODELS_DIR": "absent"}, "STRESSLENS_MODELS_DIR"),
        ({"STRESSLENS_MODELS_DIR": "study"}, "holds none"),
        ({"STRESSLENS_ALLOWED_ORIGINS": "app.example"}, "not an origin"),
        ({"STRESSLENS_ALLOWED_HOSTS": "lab.example:8000"}, "not a host name"),
    ],
)
def test_a_bad_setting_is_named(env, cause):
    result, doctor = cli("analyze", "study", **env), cli("doctor", **env)
    assert (result.exit_code, doctor.exit_code) == (2, 1)
    assert cause in result.stderr
    assert cause in doctor.stdout
    assert "secret" not in result.output + doctor.output


def test_doctor_shows_what_runs_where():
    result = cli("doctor")
    assert result.exit_code == 0
    assert "CPUExecutionProvider" in result.stdout
    assert result.stdout.count(" on cpu, from ") == 10


def test_doctor_finds_packages_that_overwrite_each_other(monkeypatch):
    Path("opencv_python-4.0.dist-info").mkdir()
    Path("opencv_python-4.0.dist-info/METADATA").write_text("Name: opencv-python\nVersion: 4.0\n")
    monkeypatch.syspath_prepend(".")
    result = cli("doctor")
    assert result.exit_code == 1
    assert "opencv-python 4.0 overwrite each other" in result.stdout


@contextmanager
def analysing(long_clip, **env):
    """Yield a run that has finished one file and begun a long one, and its child process."""
    with subprocess.Popen(
        [STRESSLENS, "analyze", "--json", "study/empty.jpg", long_clip, "study/a.mp4"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | env,
        text=True,
        start_new_session=True,
        # A shell that starts the tests in the background makes them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            run.stdout.readline()
            children = psutil.Process(run.pid).children()
            (child,) = (each for each in children if "resource_tracker" not in str(each.cmdline()))
            eventually(lambda: str(long_clip) in [each.path for each in child.open_files()])
            yield run, child
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("sent_signal", "cause"), [(signal.SIGSEGV, "died"), (signal.SIGSTOP, "no progress for 5 s")]
)
def test_a_crash_or_a_hang_costs_one_file(long_clip, sent_signal, cause):
    with analysing(long_clip, STRESSLENS_TIMEOUT_S="5") as (run, child):
        child.send_signal(sent_signal)
        results, errors = run.communicate(timeout=60)
    assert (run.returncode, json.loads(results)["source"]) == (1, "study/a.mp4")
    assert errors.startswith(f"{long_clip}: ")
    assert cause in errors
    assert not child.is_running()


def test_ctrl_c_ends_the_run_and_its_child_quietly(long_clip):
    with analysing(long_clip) as (run, child):
        os.killpg(run.pid, signal.SIGINT)
        results, errors = run.communicate(timeout=20)
    assert (run.returncode, results, errors.strip()) == (130, "", "")
    assert not child.is_running()


def test_the_child_does_not_outlive_a_killed_run(long_clip):
    with analysing(long_clip) as (run, _):
        run.kill()
        # The child holds the same pipes, so they close only when it has gone too.
        assert run.communicate(timeout=20)[0] == ""
