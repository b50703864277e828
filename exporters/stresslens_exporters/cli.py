"""The `stresslens-train` command. It imports late, as training is slow to load and optional."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from stresslens_exporters.behaviour import DATA_FILES as BEHAVIOUR_FILES
from stresslens_exporters.emotion.backbones import SHIPPED, Name
from stresslens_exporters.own.plan import SHIPPED_STRIDE, Model, Plan, Start
from stresslens_exporters.text import DATA_FILES as TEXT_FILES
from stresslens_models.devices import ENGINE_CACHE
from stresslens_models.folder import ModelError, ModelFolder

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

FACE_FILES = (*(f"ferplus/{n}.npz" for n in ("train", "valid", "test")), "calm_faces/labels.csv")
WORK = Path("build/training")
OWN = "On your own data"
PAPER_STRIDES = (1, 2, 5, 10, 15, 20, 30)

Data = Annotated[Path, Option(help="Holds the data sets: see docs/training.md.")]
Out = Annotated[Path, Option(help="Where the model folders go, for STRESSLENS_MODELS_DIR.")]
Work = Annotated[Path, Option(help="Caches and checkpoints.")]
Epochs = Annotated[int | None, Option(min=1, help="By default, as for the shipped model.")]
Effort = Annotated[float, Option(min=0, help="Multiplies the steps of training.")]
Version = Annotated[str, Option(help="The version that results will name.")]
Clips = Annotated[
    bool, Option(help="Check FUSE and STG-TCN on DATA/clips. Unchecked, they get no weight.")
]
Backbone = Annotated[Name, Option(help="The emotion model's network.")]
From = Annotated[
    Start | None, Option(help="Start from our weights, from public ones alone, or from none.")
]
ModelsDir = Annotated[
    Path | None,
    Option(
        envvar="STRESSLENS_MODELS_DIR", exists=True, help="Models in place of the shipped ones."
    ),
]


@app.callback()
def main() -> None:
    """Train StressLens's models. Rerun a command to resume it."""


@app.command("import", rich_help_panel=OWN)
def import_(
    source: Annotated[Path, Argument(exists=True, help="A manifest, or a known set's folder.")],
    to: Annotated[Path, Option(file_okay=False, help="The folder for the imported data set.")],
    fps: Annotated[float, Option(min=0.1, max=120, help="Frames to keep per second.")] = 10,
    landmarks: Annotated[Literal["mesh", "dlib"], Option(envvar="STRESSLENS_LANDMARKS")] = "mesh",
    dlib_predictor: Annotated[Path | None, Option(envvar="STRESSLENS_DLIB_PREDICTOR")] = None,
) -> None:
    """Find the faces in labelled recordings, once, and split the people."""
    if landmarks == "dlib" and not dlib_predictor:
        raise typer.BadParameter("dlib needs --dlib-predictor.")
    with _training():
        from stresslens.models import Setup
        from stresslens_exporters.own.importing import import_data

        setup = Setup.find(None, "cpu", None, dlib_predictor if landmarks == "dlib" else None)
        index = import_data(source, to, fps, setup).index
    for file, reason in index.skipped:
        print(f"Skipped {file}: {reason}")
    for split in ("train", "validation", "test"):
        entries = [entry for entry in index.entries if entry.split == split]
        labels = ", ".join(f"{n} {name}" for name, n in Counter(e.label for e in entries).items())
        print(f"{split}: {len({entry.person for entry in entries})} people; {labels}")


@app.command(rich_help_panel=OWN)
def fit(
    model: Annotated[Model, Argument(help="The model to train.")],
    data: Annotated[Path, Option(help="A folder that 'import' wrote.")],
    run: Annotated[Path, Option(file_okay=False, help="The folder for this run.")],
    start: From = None,
    epochs: Annotated[int, Option(min=1)] = Plan.epochs,
    stride: Annotated[int, Option(min=1, max=1800, help="FUSE's frame stride.")] = SHIPPED_STRIDE,
    backbone: Backbone = SHIPPED,
    models_dir: ModelsDir = None,
    version: Version = "custom",
) -> None:
    """Train one model on an imported data set. It starts from the shipped weights, if they fit."""
    if (stride != SHIPPED_STRIDE and model != "fuse") or (
        backbone != SHIPPED and model != "emotion"
    ):
        raise typer.BadParameter("--stride is for fuse alone, and --backbone for emotion.")
    start = start or ("shipped" if backbone == SHIPPED else "scratch")
    plan = Plan(model, start, epochs, stride, backbone, version=version)
    with _training():
        from stresslens_exporters.own import fitting
        from stresslens_exporters.own.dataset import Dataset
        from stresslens_exporters.own.run import Run

        _show([fitting.fit(Run.begin(run, plan, Dataset.open(data), models_dir))])


@app.command(rich_help_panel=OWN)
def evaluate(
    run: Annotated[Path, Argument(help="A folder that 'fit' wrote. It gets report.html.")],
    ablations: Annotated[bool, Option(help="Each costs as much as the fit did.")] = True,
    stride: Annotated[
        list[int] | None,
        Option(min=1, max=1800, help="A stride for FUSE's ablation. By default, the paper's."),
    ] = None,
) -> None:
    """Test a run's model on the test people, and write one HTML report."""
    with _training():
        from stresslens.files import atomic_write
        from stresslens_exporters.own import evaluating
        from stresslens_exporters.own.report import report
        from stresslens_exporters.own.run import Run

        found = evaluating.evaluate(opened := Run.open(run))
        others = evaluating.ablations(opened, stride or PAPER_STRIDES) if ablations else {}
        page = report(opened.trained.manifest, found, others)
        with atomic_write(run / "report.html") as draft:
            draft.write_text(page, encoding="utf-8")
    baseline = found.baseline.figures()
    for name, figure in found.model.figures().items():
        interval = f"({figure.low:.2f} to {figure.high:.2f})"
        print(f"{name}: {figure.value:.3f} {interval}; baseline {baseline[name].value:.3f}")
    print(f"The report is {run / 'report.html'}")


@app.command(rich_help_panel=OWN)
def export(
    runs: Annotated[list[Path] | None, Argument(help="Folders that 'fit' wrote.")] = None,
    out: Annotated[Path | None, Option(help="The folder for STRESSLENS_MODELS_DIR.")] = None,
    tensorrt: Annotated[bool, Option("--tensorrt", help="Build this GPU's engines.")] = False,
    models_dir: ModelsDir = None,
    cache: Annotated[
        Path, Option(envvar="STRESSLENS_ENGINE_CACHE_DIR", help="Where the engines go.")
    ] = ENGINE_CACHE,
    sample: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A face video to check the engines on."),
    ] = None,
) -> None:
    """Write runs' models to a folder that is served, and refit the verdict. Or build engines."""
    if bool(runs) != bool(out) or not (runs or tensorrt):
        raise typer.BadParameter("Give runs and --out, or --tensorrt, or all three.")
    if runs and out:
        with _training():
            from stresslens_exporters.own import exporting
            from stresslens_exporters.own.run import Run

            _show(exporting.export([Run.open(run) for run in runs], out))
    if tensorrt:
        with _plain_errors():
            from stresslens.models import Setup
            from stresslens_exporters.engines import check

            error = check(Setup.find(out or models_dir, "tensorrt", cache), sample)
        print(f"The engines are in {cache}. They differ from the CPU by at most {error:.4f}.")


@app.command()
def emotion(
    data: Data,
    out: Out,
    work: Work = WORK,
    backbone: Backbone = SHIPPED,
    start: From = None,
    teacher: Annotated[
        list[Path] | None,
        Option(exists=True, help="A folder of models, to distil its emotion model."),
    ] = None,
    epochs: Epochs = None,
    effort: Effort = 1,
    video_too: Annotated[bool, Option("--video/--no-video", help="Serving needs it.")] = True,
    version: Version = "custom",
    clips: Clips = True,
) -> None:
    """Train the emotion model on FERPlus, and then the models of `video`, which depend on it."""
    with _training(data, FACE_FILES):
        from stresslens_exporters.emotion.build import build
        from stresslens_exporters.emotion.training import Recipe
        from stresslens_exporters.video.clips import require_clips

        if video_too and clips:
            require_clips(data / "clips")
        if lacking := [each for each in teacher or () if not (each / "emotion").is_dir()]:
            raise typer.BadParameter(f"{lacking[0]} holds no 'emotion'.", param_hint="--teacher")
        teachers = [ModelFolder.find("emotion", each) for each in teacher or ()]
        epochs = epochs or Recipe.epochs
        plan = Plan("emotion", start or "scratch", epochs, backbone=backbone, version=version)
        _show([build(data, work, out, plan, teachers)])
    if video_too:
        video(data, out, work, effort, version, clips)


@app.command()
def video(
    data: Data,
    out: Out,
    work: Work = WORK,
    effort: Effort = 1,
    version: Version = "custom",
    clips: Clips = True,
) -> None:
    """Train FUSE and STG-TCN and fit the verdict, on the emotion model in --out or the shipped."""
    with _training(data, FACE_FILES):
        from stresslens_exporters.video.build import build

        _show(build(data, work, out, effort, version, check_clips=clips))


@app.command()
def quality(
    data: Data, out: Out, work: Work = WORK, effort: Effort = 1, version: Version = "custom"
) -> None:
    """Train the model that notices a covered or blurred face."""
    with _training(data, FACE_FILES[:3]):
        from stresslens_exporters.quality import build

        _show([build(data, work, out, effort, version)])


@app.command()
def appearance(data: Data, out: Out, effort: Effort = 1, version: Version = "custom") -> None:
    """Build the descriptor that tells the people in one recording apart."""
    with _training(data, FACE_FILES[3:]):
        from stresslens_exporters.appearance.build import build

        _show([build(data, out, effort, version)])


@app.command()
def text(
    data: Data,
    out: Out,
    work: Work = WORK,
    encoder: Annotated[
        str | None, Option(help="A BERT-family model on Hugging Face. By default, MiniLM.")
    ] = None,
    epochs: Epochs = None,
    version: Version = "custom",
) -> None:
    """Fine-tune the text model."""
    with _training(data, TEXT_FILES):
        from stresslens_exporters.text.build import build
        from stresslens_exporters.text.training import Recipe

        recipe = Recipe(epochs=epochs or Recipe.epochs, encoder=encoder or Recipe.encoder)
        _show([build(data, work, out, recipe, version)])


@app.command()
def behaviour(data: Data, out: Out, version: Version = "custom") -> None:
    """Train the behaviour model."""
    with _training(data, BEHAVIOUR_FILES):
        from stresslens_exporters.behaviour.build import build

        _show([build(data, out, version)])


@contextmanager
def _plain_errors() -> Iterator[None]:
    from stresslens.errors import StressLensError
    from stresslens_exporters.own.entries import DataError

    try:
        yield
    except (DataError, ModelError, StressLensError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error


@contextmanager
def _training(data: Path = Path(), files: Iterable[str] = ()) -> Iterator[None]:
    if missing := [name for name in files if not (data / name).is_file()]:
        raise typer.BadParameter(f"{data} lacks {', '.join(missing)}.", param_hint="--data")
    if not find_spec("timm"):
        raise SystemExit("Training needs the 'train' extra. In a checkout: pip install '.[train]'")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("stresslens_exporters").setLevel(logging.INFO)
    # The exporter's optimiser warns of every constant that it leaves unfolded.
    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    with _plain_errors():
        yield


def _show(folders: Iterable[ModelFolder]) -> None:
    for folder in folders:
        print(folder.path, folder.manifest.model_dump_json(include={"results"}, indent=2))
