"""`stresslens-train import`: the serving ingest, once for each file, in worker processes."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import as_completed
from contextlib import closing
from functools import partial
from pathlib import Path

from tqdm import tqdm

from stresslens.errors import StressLensError
from stresslens.faces import archive
from stresslens.faces.alignment import DETAIL_PX
from stresslens.faces.extractor import AlignedFace
from stresslens.faces.roster import Roster
from stresslens.models import Models, Setup
from stresslens.pipeline import Progress, Task, extract_faces
from stresslens.scoring.span import MIN_FACE_S
from stresslens_exporters.own.dataset import INDEX, Dataset, Index, Ingested, write_whole
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.layouts import read_layout
from stresslens_exporters.own.manifest import read_manifest
from stresslens_exporters.own.splits import check_apart, with_splits
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool

DONE = "file.json"
MAX_DURATION_S = 24 * 3600
TIMEOUT_S = 6 * 3600


def import_data(origin: Path, to: Path, fps: float, setup: Setup) -> Dataset:
    source = read_layout(origin) if origin.is_dir() else read_manifest(origin)
    check_apart(source.entries)
    # It will hold faces and texts.
    to.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = list(dict.fromkeys(entry.path for entry in source.entries if entry.path))
    outcomes = dict(_ingest_all(paths, to / "faces", fps, setup))
    files = {path: each for path, each in outcomes.items() if isinstance(each, Ingested)}
    dataset = Dataset(to, Index(about=source.about, entries=[], fps=fps, files=files))
    kept, skipped = [], source.skipped
    for entry in source.entries:
        outcome = outcomes[entry.path] if entry.path else None
        if fault := outcome if isinstance(outcome, str) else outcome and _fault(dataset, entry):
            skipped.append((str(entry.path), fault))
            entry = entry.model_copy(update={"path": None})
        if entry.path or entry.text or entry.behaviour:
            kept.append(entry)
    if not kept:
        raise DataError(f"No file can be used. The first is {': '.join(skipped[0])}")
    index = dataset.index.model_copy(update={"entries": with_splits(kept), "skipped": skipped})
    write_whole(to / INDEX, index)
    return Dataset.open(to)


def _fault(dataset: Dataset, entry: Entry) -> str | None:
    seen = [each.seen for each in dataset.observations(entry)]
    if not seen:
        return f"It has no frame from {entry.start_s:g} s on: it lasts {dataset.end_s(entry):g} s."
    faces = sum(isinstance(each, AlignedFace) for each in seen)
    if faces > min(len(seen) / 2, MIN_FACE_S * dataset.index.fps):
        return None
    absences = [each for each in seen if isinstance(each, str)]
    return f"Too little of a face is seen ({max(sorted(set(absences)), key=absences.count)})."


def _ingest_all(
    paths: list[Path], cache: Path, fps: float, setup: Setup
) -> Iterator[tuple[Path, Ingested | str]]:
    pending = {}
    for path in paths:
        try:
            stat = path.stat()
        except OSError as error:
            yield path, f"{error.strerror}."
            continue
        front_end = [
            setup.models.folders[name].checksum
            for name in ("mtcnn", "face_mesh", "quality", "appearance")
        ]
        state = path, stat.st_size, stat.st_mtime_ns, fps, front_end, setup.dlib_predictor
        folder = cache / hashlib.sha256(repr(state).encode()).hexdigest()[:24]
        if (folder / DONE).exists():
            yield path, Ingested.model_validate_json((folder / DONE).read_bytes())
        else:
            pending[path] = partial(_ingest, Task(path, "", fps, MAX_DURATION_S), folder)
    if not pending:
        return
    workers = min(os.cpu_count() or 1, len(pending))
    with closing(Pool(setup, workers, TIMEOUT_S, Metrics(setup), with_text_model=False)) as pool:
        started = {pool.submit(step): path for path, step in pending.items()}
        done = len(paths) - len(pending)
        for future in tqdm(as_completed(started), "importing", len(paths), initial=done):
            path = started.pop(future)
            try:
                yield path, future.result()
            except StressLensError as error:
                yield path, str(error)


def _ingest(task: Task, folder: Path, models: Models, progress: Progress) -> Ingested | str:
    if not (task.path.is_file() and os.access(task.path, os.R_OK)):
        return "It is not a file that can be read."
    folder.mkdir(parents=True, exist_ok=True)
    roster, parts = Roster(), list[tuple[str, float, float]]()
    with extract_faces(task, models, progress, size_px=DETAIL_PX) as ingestion:
        for part in archive.split_into_parts(ingestion.frames):
            parts.append((f"{len(parts)}.npz", part[0].t_s, part[-1].t_s))
            (folder / parts[-1][0]).write_bytes(archive.pack(part))
            for scene in part:
                roster.add(scene)
        roster.finish(duration_s := ingestion.video_info().duration_s)
    presence = roster.people.get(roster.main)
    file = Ingested(
        folder=folder.name,
        duration_s=duration_s,
        person=roster.main,
        person_from_s=presence.first_s if presence else duration_s,
        parts=parts,
    )
    write_whole(folder / DONE, file)
    return file
