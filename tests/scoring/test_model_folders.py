import json
import re
import shutil

import pytest

from stresslens.models import Models, ModelSet
from stresslens_models.folder import SHIPPED, ModelError, ModelFolder
from stresslens_models.manifest import ModelCard
from tests.service.calls import stresslens


def copy(name, into, /, **changes):
    folder = shutil.copytree(SHIPPED / name, into / name)
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | changes))
    return folder


def test_a_folder_overrides_the_shipped_model_of_its_name(tmp_path):
    copy("verdict", tmp_path, version="mine")
    assert ModelSet.find(tmp_path).versions == ModelSet.find().versions | {"verdict": "mine"}


def test_a_format_1_manifest_opens(tmp_path):
    (tmp_path / "verdict").mkdir()
    (tmp_path / "verdict" / "manifest.json").write_text("""{
        "format_version": 1, "name": "verdict", "version": "7", "description": "", "licence": "",
        "training_data": "", "input": "", "labels": [], "results": {}, "files": {}, "fitted_on": {},
        "thresholds": {"stress": 0.2, "fatigue": 0.5, "anxiety": 0.2, "cognitive_load": 0.5,
                       "boredom": 0.6},
        "calibration": {"bias": -6, "weights": {"emotion_weighting": 20}}}""")
    assert Models(ModelSet.find(tmp_path)).versions["verdict"] == "7"


def test_a_damaged_graph_is_refused(tmp_path):
    with (copy("face_mesh", tmp_path) / "model.onnx").open("ab") as graph:
        graph.write(b"\0")
    with pytest.raises(ModelError, match="damaged"):
        ModelSet.find(tmp_path)


def test_a_verdict_fitted_on_another_emotion_model_is_refused(tmp_path):
    folder = copy("emotion", tmp_path)
    (folder / "model.onnx").write_bytes(b"other weights")
    manifest = ModelFolder.find("emotion").manifest
    ModelFolder.write_manifest(
        folder, ModelCard(**manifest.model_dump(include=set(ModelCard.model_fields)))
    )
    with pytest.raises(ModelError, match="fitted on another 'emotion'"):
        ModelSet.find(tmp_path)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("verdict", {"format_version": 2}, "format_version"),
        ("verdict", {"name": "emotion"}, "not 'verdict'"),
        ("verdict", {"thresholds": {}}, "thresholds"),
        ("verdict", {"calibration": {"bias": 0, "weights": {"emotion_weighting": -1}}}, "rises"),
        ("emotion", {"labels": ["calm", "tense"]}, "labels"),
        ("verdict", {"combination": {"bias": 0, "weights": {"fuse": 2, "stg_tcn": -1}}}, "rise"),
        ("verdict", {"combination": {"bias": 0, "weights": {"tarot": 1}}}, "rise"),
        ("fuse", {"labels": ["stress", "neutral"]}, "labels"),
        ("stg_tcn", {"fps": None}, "fps"),
    ],
)
def test_a_manifest_that_cannot_be_served_names_the_cause(tmp_path, name, changes, cause):
    copy(name, tmp_path, **changes)
    with pytest.raises(ModelError, match=cause):
        Models(ModelSet.find(tmp_path))


@pytest.mark.parametrize("command", [["serve"], ["worker", "score"]])
@pytest.mark.parametrize(
    ("name", "change"), [("emotion", {"labels": []}), ("stg_tcn", {"fps": None})]
)
def test_a_fault_that_shows_on_loading_stops_start_up_plainly(tmp_path, command, name, change):
    folder = copy(name, tmp_path, **change)
    cluster = {"STRESSLENS_REDIS_URL": "redis://127.0.0.1:1"} if "worker" in command else {}
    result = stresslens(*command, STRESSLENS_MODELS_DIR=str(tmp_path), **cluster)
    assert result.returncode == 2
    assert re.fullmatch(rf"Error: .*{re.escape(str(folder))}.*\n", result.stderr)


def test_a_models_dir_with_no_model_in_it_is_not_silently_ignored(tmp_path):
    with pytest.raises(ModelError, match="holds none"):
        ModelSet.find(tmp_path)


def test_the_shipped_models_are_small_pinned_and_licensed():
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 80e6
    folders = ModelSet.find().folders
    verdict = folders["verdict"].manifest
    weighted = set(verdict.combination.weights) - {"emotion_weighting"}
    assert set(verdict.fitted_on) == {"emotion", *weighted}
    assert list(folders["stg_tcn"].manifest.fitted_on) == ["emotion"]
    assert list(folders["emotion"].manifest.fitted_on) == ["face_mesh"]
    for name in ("mtcnn", "face_mesh", "emotion", "appearance"):
        assert (folders[name].path / "LICENSE").is_file()
