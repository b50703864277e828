"""`stresslens-train import`: finds each file's faces once, with the code that serving uses."""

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
from stresslens.faces.screen_time import ScreenTime
from stresslens.models import Models, Setup
from stresslens.options import Progress
from stresslens.pipeline import Task, extract_faces
from stresslens.scoring.span import MIN_FACE_S
from stresslens_exporters.own.dataset import (
    INDEX_FILE,
    Dataset,
    DatasetIndex,
    ImportedFile,
    write_json,
)
from stresslens_exporters.own.entries import DataError, Entry
from stresslens_exporters.own.layouts import read_layout
from stresslens_exporters.own.manifest import read_manifest
from stresslens_exporters.own.splits import assign_splits, check_no_leakage
from stresslens_workers.metrics import Metrics
from stresslens_workers.pool import Pool

# It is written last, so it marks a file as imported.
DONE_FILE = "file.json"
MAX_DURATION_S = 24 * 3600
TIMEOUT_S = 6 * 3600


def import_data(origin: Path, to: Path, fps: float, setup: Setup) -> Dataset:
    listing = read_layout(origin) if origin.is_dir() else read_manifest(origin)
    check_no_leakage(listing.entries)
    # Only the owner may read the folder, because it will hold faces and texts.
    to.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = list(dict.fromkeys(entry.path for entry in listing.entries if entry.path))
    outcomes = dict(_import_files(paths, to / "faces", fps, setup))
    files = {path: each for path, each in outcomes.items() if isinstance(each, ImportedFile)}
    dataset = Dataset(to, DatasetIndex(about=listing.about, entries=[], fps=fps, files=files))
    kept, skipped = [], listing.skipped
    for entry in listing.entries:
        outcome = outcomes[entry.path] if entry.path else None
        reason = outcome if isinstance(outcome, str) else outcome and _why_unusable(dataset, entry)
        if reason:
            skipped.append((str(entry.path), reason))
            entry = entry.model_copy(update={"path": None})
        if entry.path or entry.text or entry.behaviour:
            kept.append(entry)
    if not kept:
        raise DataError(f"No file can be used. The first is {': '.join(skipped[0])}")
    index = dataset.index.model_copy(update={"entries": assign_splits(kept), "skipped": skipped})
    write_json(to / INDEX_FILE, index)
    return Dataset.open(to)


def _why_unusable(dataset: Dataset, entry: Entry) -> str | None:
    seen = [each.face for each in dataset.observations(entry)]
    if not seen:
        return f"It has no frame from {entry.start_s:g} s on: it lasts {dataset.end_s(entry):g} s."
    faces = sum(isinstance(each, AlignedFace) for each in seen)
    if faces > min(len(seen) / 2, MIN_FACE_S * dataset.index.fps):
        return None
    absences = [each for each in seen if isinstance(each, str)]
    return f"Too little of a face is seen ({max(sorted(set(absences)), key=absences.count)})."


def _import_files(
    paths: list[Path], cache: Path, fps: float, setup: Setup
) -> Iterator[tuple[Path, ImportedFile | str]]:
    """Yield each file with its faces, or with the reason why it failed. `cache` is reused."""
    pending = {}
    for path in paths:
        try:
            stat = path.stat()
        except OSError as error:
            yield path, f"{error.strerror}."
            continue
        checksums = [
            setup.models.folders[name].checksum
            for name in ("mtcnn", "face_mesh", "quality", "appearance")
        ]
        state = path, stat.st_size, stat.st_mtime_ns, fps, checksums, setup.dlib_predictor
        folder = cache / hashlib.sha256(repr(state).encode()).hexdigest()[:24]
        if (folder / DONE_FILE).exists():
            yield path, ImportedFile.model_validate_json((folder / DONE_FILE).read_bytes())
        else:
            pending[path] = partial(_import_file, Task(path, "", fps, MAX_DURATION_S), folder)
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


def _import_file(
    task: Task, folder: Path, models: Models, progress: Progress
) -> ImportedFile | str:
    if not (task.path.is_file() and os.access(task.path, os.R_OK)):
        return "It is not a file that can be read."
    folder.mkdir(parents=True, exist_ok=True)
    screen_time, parts = ScreenTime(), list[tuple[str, float, float]]()
    with extract_faces(task, models, progress, size_px=DETAIL_PX) as ingestion:
        for part in archive.split_into_parts(ingestion.frames):
            parts.append((f"{len(parts)}.npz", part[0].t_s, part[-1].t_s))
            (folder / parts[-1][0]).write_bytes(archive.pack(part))
            for scene in part:
                screen_time.add(scene)
        screen_time.finish(duration_s := ingestion.video_info().duration_s)
    presence = screen_time.people.get(screen_time.main_person)
    file = ImportedFile(
        folder=folder.name,
        duration_s=duration_s,
        person=screen_time.main_person,
        person_from_s=presence.first_s if presence else duration_s,
        parts=parts,
    )
    write_json(folder / DONE_FILE, file)
    return file
