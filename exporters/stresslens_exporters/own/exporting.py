"""`stresslens-train export`: adding runs' models, and those that depend on them, to a folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryDirectory

from stresslens.files import atomic_write
from stresslens.models import NAMES, ModelSet
from stresslens_exporters.own.entries import LEVELS, DataError
from stresslens_exporters.own.evaluating import earned_reach, evaluate
from stresslens_exporters.own.fitting import fit
from stresslens_exporters.own.plan import Plan, Start
from stresslens_exporters.own.run import Run
from stresslens_exporters.own.verdict import refit_verdict
from stresslens_models.folder import MANIFEST, ModelFolder
from stresslens_models.manifest import Reach

VIDEO = ("emotion", "fuse", "stg_tcn")
# While models are being replaced, this folder in `out` holds the old ones.
BACKUP = "models-before-export"


def export(runs: Sequence[Run], out: Path) -> list[ModelFolder]:
    """Write the models to `out`. Nothing there changes unless the new set can be served."""
    _roll_back(out)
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
                    _copy_into(source / name, stage)
        for run in runs:
            _copy_into(_tested(run).path, stage)
        written = list(by_model)
        if "emotion" in by_model and "stg_tcn" not in by_model:
            _copy_into(_tested(_stg_tcn_for(by_model["emotion"])).path, stage)
            written.append("stg_tcn")
        if video:
            refit_verdict(video[0], stage, new_emotion="emotion" in by_model)
            written.append("verdict")
        ModelSet.find(stage)
        new = [each for each in stage.iterdir() if not (out / each.name).exists()]
        _move_in({*(each.name for each in new), *written}, stage, out)
    return [ModelFolder.find(name, out) for name in written]


def _move_in(names: Iterable[str], stage: Path, out: Path) -> None:
    """Move the named folders from `stage` to `out`, so that either all or none are replaced.

    The old models wait in the backup, which is outside `stage` and so survives its removal. If the
    process is killed, the next export finds the backup and puts them back.
    """
    (backup := out / BACKUP).mkdir()
    try:
        for name in names:
            if (out / name).exists():
                (out / name).rename(backup / name)
            else:
                (backup / f"{name}.absent").touch()
            (stage / name).rename(out / name)
        # This one rename commits the export. The old models are then deleted along with `stage`.
        backup.rename(stage / BACKUP)
    finally:
        _roll_back(out)


def _roll_back(out: Path) -> None:
    """Undo an export that did not finish, if there is one. This too can be stopped and repeated."""
    if not (backup := out / BACKUP).exists():
        return
    try:
        for name in NAMES:
            old, absent = backup / name, backup / f"{name}.absent"
            if (lexists(old) or absent.exists()) and (out / name).exists():
                shutil.rmtree(out / name)
            if lexists(old):
                old.rename(out / name)
            absent.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(
            f"An export stopped part-way and could not be undone: {error}. The earlier models are "
            f"kept in {backup}. Export again to put them back."
        ) from error
    shutil.rmtree(backup)


def _copy_into(folder: Path, into: Path) -> None:
    shutil.rmtree(into / folder.name, ignore_errors=True)
    shutil.copytree(folder, into / folder.name)


def _tested(run: Run) -> ModelFolder:
    """Test the run's model, and add the figures and any reach that they earn to its card."""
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
    with atomic_write(folder.path / MANIFEST) as draft:
        draft.write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return run.trained


def _highest_label(run: Run) -> Reach:
    days = (each for each in run.dataset.index.entries if each.behaviour and each.split == "train")
    return "high" if any(day.level == LEVELS["high"] for day in days) else "moderate"


def _stg_tcn_for(emotion: Run) -> Run:
    """Fit STG-TCN again for a new emotion model, whose embeddings it reads."""
    start: Start = "shipped" if emotion.plan.start == "shipped" else "scratch"
    plan = Plan("stg_tcn", start, emotion.plan.epochs, version=emotion.plan.version)
    fit(run := Run.begin(emotion.path / "dependent", plan, emotion.dataset, emotion.path))
    return run
