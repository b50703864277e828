"""The commands and their options. Each imports its work only when run, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import stresslens
from stresslens.limits import DEFAULT_FPS, MAX_FPS, MIN_FPS

app = typer.Typer(
    help="Estimates visible distress from a face on video: a proxy for stress, not a diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """End with a message, and no stack trace, on faults that the user can mend."""
    from stresslens.errors import SettingsError
    from stresslens.models import ModelError
    from stresslens_service.cli.writers import OutputError

    try:
        yield
    except (SettingsError, ModelError, OutputError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"stresslens {stresslens.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on.")]
NoAuth = Annotated[bool, Option("--no-auth", help="Listen beyond this machine with no API keys.")]


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, no_auth: NoAuth = False) -> None:
    """Serve the API and the web page."""
    from stresslens_service.cli.serve import run

    with _plain_errors():
        run(host, port, no_auth=no_auth)


@app.command()
def worker(
    role: Annotated[Literal["ingest", "score"], Argument(help="The stage of jobs that it runs.")],
    host: Host = "127.0.0.1",
    port: Port = 0,
    no_auth: NoAuth = False,
) -> None:
    """Work in a cluster. It listens for probes and /metrics alone, by default on any free port."""
    from stresslens_service.cli.serve import run

    with _plain_errors():
        run(host, port, no_auth=no_auth, stage=role)


@app.command()
def analyze(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH...]", readable=False, help="Videos, photos or folders."),
    ] = None,
    text: Annotated[str | None, Option(help="What the person says, in English.")] = None,
    behaviour: Annotated[
        str | None,
        Option(
            metavar="JSON", help='Their day, such as \'{"sleep_hours": 6, "sleep_quality": 5}\'.'
        ),
    ] = None,
    face: Annotated[str | None, Option(metavar="ID", help="Whom to score: an id, or all.")] = None,
    baseline: Annotated[
        str | None, Option(help="A calm stretch in seconds, such as 0-30, or a profile's JSON.")
    ] = None,
    track: Annotated[
        int | None, Option(metavar="N", help="Which video track to read, counting from 0.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one Analysis per line.")] = False,
    csv: Annotated[Path | None, Option(metavar="OUT", help="Write a row per frame.")] = None,
    summary: Annotated[
        Path | None,
        Option(metavar="OUT", help="Write a row per file, and skip the files already in it."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write one self-contained page with charts.")
    ] = None,
    fps: Annotated[float, Option(metavar="N", help="Frames to analyse per second.")] = DEFAULT_FPS,
) -> None:
    """Analyse with no server. If a file fails, the rest go on and the exit status is 1."""
    if not MIN_FPS <= fps <= MAX_FPS:
        raise typer.BadParameter(f"must be from {MIN_FPS:g} to {MAX_FPS:g}.", param_hint="--fps")
    from stresslens.errors import BadField
    from stresslens.options import Fields, validated

    given = {"text": text, "behaviour": behaviour or None, "face": face, "baseline": baseline}
    try:
        fields = validated(Fields, given | {"track": track, "fps": fps})
    except BadField as error:
        raise typer.BadParameter(str(error)) from None
    if any(str(path).startswith("--") for path in (csv, summary, report)):
        raise typer.BadParameter("--csv, --summary and --report each need a file's name.")
    if not paths and not fields.given:
        raise typer.BadParameter("Give a PATH, --text or --behaviour.")
    if not paths and (csv or summary or report or face or baseline or track is not None):
        raise typer.BadParameter("Tables, reports, --face, --baseline and --track need a PATH.")
    from stresslens_service.cli.batch import run, run_without_video
    from stresslens_service.cli.writers import OutputPaths

    with _plain_errors():
        outputs = OutputPaths(csv, summary, report)
        if not paths:
            run_without_video(fields.self_report, as_json=json)
        elif run(paths, fields, as_json=json, outputs=outputs):
            raise typer.Exit(1)


@app.command()
def doctor() -> None:
    """Show what runs where, and check the installation. The exit status is 1 on a fault."""
    from stresslens_service.cli.doctor import run

    raise typer.Exit(0 if run() else 1)
