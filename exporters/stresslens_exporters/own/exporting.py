"""`stresslens-train export`: from runs to a folder that is served, with all that rests on them."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from stresslens.models import NAMES, ModelSet
from stresslens_exporters.own.entries import LEVELS, DataError
from stresslens_exporters.own.evaluating import evaluate
from stresslens_exporters.own.fitting import fit
from stresslens_exporters.own.headline import refit
from stresslens_exporters.own.plan import Plan, Start
from stresslens_exporters.own.reach import earned_reach
from stresslens_exporters.own.run import Run
from stresslens_models.folder import MANIFEST, ModelFolder
from stresslens_models.manifest import Reach

VIDEO = ("emotion", "fuse", "stg_tcn")


def export(runs: Sequence[Run], out: Path) -> list[ModelFolder]:
    """Nothing in `out` changes unless the whole new set can be served."""
    by_model = {str(run.plan.model): run for run in runs}
    video = [by_model[name] for name in VIDEO if name in by_model]
    if len(by_model) < len(runs):
        raise DataError("Two of the runs are of the same model.")
    if len({run.record.entries_sha256 for run in video}) > 1:
        raise DataError("Video models that are exported together must share their data set.")
    for name in NAMES:
        if (out / name).exists() and not (out / name / MANIFEST).exists():
            raise DataError(f"{out / name} is not a model, so it was left as it is.")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".export-") as scratch:
        stage = Path(scratch)
        for source in (*(run.record.models_dir for run in runs), out):
            for name in NAMES:
                if source and (source / name).exists():
                    _place(source / name, stage)
        for run in runs:
            _place(_measured(run).path, stage)
        written = list(by_model)
        if "emotion" in by_model and "stg_tcn" not in by_model:
            _place(_measured(_stg_tcn_for(by_model["emotion"])).path, stage)
            written.append("stg_tcn")
        if video:
            refit(video[0], stage, new_emotion="emotion" in by_model)
            written.append("verdict")
        ModelSet.find(stage)
        new = [each for each in stage.iterdir() if not (out / each.name).exists()]
        _move_in({*new, *(stage / name for name in written)}, out)
    return [ModelFolder.find(name, out) for name in written]


def _move_in(folders: Iterable[Path], out: Path) -> None:
    """Replace the folders of these names by renaming, which is undone if it is interrupted."""

    def undo(moved: Path, origin: Path) -> None:
        if moved.exists() and not origin.exists():
            moved.rename(origin)

    with ExitStack() as on_failure:
        for folder in folders:
            served = out / folder.name
            for origin, moved in ((served, folder.with_suffix(".replaced")), (folder, served)):
                if origin.exists():
                    on_failure.callback(undo, moved, origin)
                    origin.rename(moved)
        on_failure.pop_all()


def _place(folder: Path, into: Path) -> None:
    shutil.rmtree(into / folder.name, ignore_errors=True)
    shutil.copytree(folder, into / folder.name)


def _measured(run: Run) -> ModelFolder:
    """The run's folder, with its test figures in its card, and any reach that they earn."""
    found, folder = evaluate(run), run.trained
    results: dict[str, object] = {
        name: {figure: asdict(value) for figure, value in calls.figures().items()}
        for name, calls in (("test", found.model), ("baseline_commonest_class", found.baseline))
    }
    reach = folder.manifest.reach
    if run.plan.model == "behaviour":
        tested = earned_reach(found.model, _highest_label(run))
        reach, results["reach_test"] = tested.reach, asdict(tested)
    manifest = folder.manifest.model_copy(
        update={"reach": reach, "results": folder.manifest.results | results}
    )
    (folder.path / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return run.trained


def _highest_label(run: Run) -> Reach:
    days = (each for each in run.dataset.index.entries if each.behaviour and each.split == "train")
    return "high" if any(day.level == LEVELS["high"] for day in days) else "moderate"


def _stg_tcn_for(emotion: Run) -> Run:
    """STG-TCN reads the emotion model's embedding, so a new one needs it fitted again."""
    start: Start = "shipped" if emotion.plan.start == "shipped" else "scratch"
    plan = Plan("stg_tcn", start, emotion.plan.epochs, version=emotion.plan.version)
    fit(run := Run.begin(emotion.path / "dependent", plan, emotion.dataset, emotion.path))
    return run
