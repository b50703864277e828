"""Whenever an export stops, the models that it was replacing are not lost."""

from itertools import count
from pathlib import Path

import pytest

from stresslens_exporters.own import exporting
from stresslens_exporters.own.entries import DataError
from stresslens_models.folder import ModelError

OLD = {"fuse": "old", "verdict": "old"}
NEW = {"fuse": "new", "stg_tcn": "new", "verdict": "new"}


def written(folder, models):
    for name, text in models.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "manifest.json").write_text(text)
    return folder


def contents(folder):
    return {each.name: (each / "manifest.json").read_text() for each in folder.iterdir()}


@pytest.mark.parametrize("killed", [False, True], ids=["undo fails", "killed"])
@pytest.mark.parametrize("renames", range(1, 6))
def test_the_next_export_puts_the_old_models_back(tmp_path, monkeypatch, renames, killed):
    stage, out = written(tmp_path / "stage", NEW), written(tmp_path / "out", OLD)
    calls, rename = count(), Path.rename

    def rename_until_the_disk_fails(path, to):
        if next(calls) >= renames:
            raise OSError("The disk failed")
        rename(path, to)

    with monkeypatch.context() as patch, pytest.raises(OSError if killed else DataError) as raised:
        patch.setattr(Path, "rename", rename_until_the_disk_fails)
        if killed:
            patch.setattr(exporting, "_roll_back", lambda out: None)
        exporting._move_in(NEW, stage, out)
    assert killed or f"kept in {out / exporting.BACKUP}" in str(raised.value)
    # These manifests are not real, so the export gets no further than the repair.
    with pytest.raises(ModelError, match="cannot be read"):
        exporting.export([], out)
    assert contents(out) == OLD


def test_a_finished_move_leaves_only_the_new_models(tmp_path):
    stage, out = written(tmp_path / "stage", NEW), written(tmp_path / "out", OLD)
    exporting._move_in(NEW, stage, out)
    assert contents(out) == NEW
