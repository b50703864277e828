"""From videos and a manifest to a served model, through the documented commands alone.

The planted signal is a dark mark on the brow, which means nothing to the shipped models.
"""

import json
import random
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from stresslens.models import Models, ModelSet
from stresslens.options import Behaviour, SelfReport
from stresslens.scoring.overall import SelfReportScores
from stresslens_exporters.cli import app
from stresslens_exporters.emotion.backbones import BACKBONES, SHIPPED
from stresslens_exporters.fuse.network import shipped_network
from stresslens_exporters.loop import Checkpoint
from stresslens_exporters.own.dataset import Dataset
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.own.plan import Plan
from stresslens_exporters.own.run import Run
from stresslens_exporters.own.verdict import fit_frame_verdict
from stresslens_models.folder import ModelFolder
from tests.media import astronaut, man, write_photo, write_video
from tests.servers import serving
from tests.service.calls import post, stresslens

# PyTorch's exporter warns of deprecations inside itself.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
PEOPLE = 30


def train(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def auc(output):
    """Return the printed AUC and the two ends of its interval."""
    return [float(x) for x in re.search(r"auc: (\S+) \((\S+) to (\S+)\)", output).groups()]


def filmed(path, person, marked):
    rng = np.random.default_rng([person, marked])
    image = astronaut()
    if marked:
        cv2.ellipse(image, (160, 76), (26, 8), 0, 0, 360, (50, 30, 30), cv2.FILLED)
    tint = np.random.default_rng(person).uniform(0.6, 1, 3)
    frames = [
        np.roll(image, rng.integers(8), 1) * tint + rng.normal(0, 4, image.shape) for _ in range(6)
    ]
    return write_video(path, [frame.clip(0, 255).astype(np.uint8) for frame in frames])


def imported(folder, name, header, rows):
    (folder / f"{name}.csv").write_text("\n".join([header, *(",".join(map(str, r)) for r in rows)]))
    train("import", folder / f"{name}.csv", "--to", folder / "data")
    return folder / "data"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = [
        (filmed(folder / f"{person}-{label}.mp4", person, label).name, f"<b>{person}", label)
        for person in range(PEOPLE)
        for label in (0, 1)
    ]
    return folder, rows


@pytest.mark.parametrize(
    ("model", "options", "ablations"),
    [
        ("stg_tcn", ["--start", "scratch"], ["without graph", "without tcn", "without attention"]),
        ("fuse", ["--stride", "30"], ["stride 30", "stride 60"]),
    ],
)
def test_a_model_learns_a_planted_signal_and_is_served(study, tmp_path, model, options, ablations):
    folder, rows = study
    data, run, out = (
        imported(folder, "true", "path,person,label", rows),
        tmp_path / "r",
        tmp_path / "m",
    )
    train("fit", model, "--data", data, "--run", run, "--epochs", 4, *options)
    assert auc(train("evaluate", run, "--stride", 60))[0] >= 0.95
    report = (run / "report.html").read_text()
    assert all(part in report for part in [*ablations, "<polyline", "commonest class", "&lt;b&gt;"])
    assert "<b>" not in report
    train("export", run, "--out", out)
    with serving(STRESSLENS_MODELS_DIR=str(out), STRESSLENS_WORKERS="1") as server:
        calm, marked = (post(server, filmed(tmp_path / "new.mp4", 99, m)).json() for m in (0, 1))
        cards = {card["name"]: card for card in server.client.get("/v1/models").json()["models"]}
    assert calm["stress"]["score"] < 0.4 < 0.6 < marked["stress"]["score"]
    assert marked["models"][model] == marked["models"]["verdict"] == "custom"
    assert model in cards["verdict"]["combination"]["weights"]
    assert cards[model]["results"]["baseline_commonest_class"]["auc"]["value"] == 0.5
    assert "<b>" not in json.dumps(cards)


def test_shuffled_labels_stay_at_chance_and_a_changed_data_set_is_noticed(study, tmp_path):
    folder, rows = study
    labels = random.Random(0).sample([row[2] for row in rows], len(rows))
    shuffled = [(*row[:2], label) for row, label in zip(rows, labels, strict=True)]
    data = imported(folder, "shuffled", "path,person,label", shuffled)
    train("fit", "stg_tcn", "--data", data, "--run", tmp_path, "--epochs", 4)
    _, low, high = auc(train("evaluate", tmp_path, "--no-ablations"))
    assert low <= 0.5 <= high
    assert "other data or options" in train(
        "fit", "fuse", "--data", data, "--run", tmp_path, status=2
    )
    assert "labelled with an emotion" in train(
        "fit", "emotion", "--data", data, "--run", tmp_path / "e", status=2
    )
    imported(folder, "true", "path,person,label", rows)
    assert "has changed" in train("evaluate", tmp_path, status=2)


def test_text_and_behaviour_learn_and_a_stopped_run_resumes(tmp_path, monkeypatch):
    rows = [
        (person, label, f"I saw {person + 2} {colour} cars", 60 + 6 * label + person / 5)
        for person in range(10)
        for label, colour in enumerate(["green", "purple"])
    ]
    data = imported(tmp_path, "days", "person,label,text,heart_rate", rows)

    def fit(model, run):
        return train("fit", model, "--data", data, "--run", tmp_path / run, "--epochs", 6)

    def save_then_stop(self, *state, save=Checkpoint.save):
        save(self, *state)
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(Checkpoint, "save", save_then_stop)
        fit("behaviour", "stopped")
    assert "not finished" in train("evaluate", tmp_path / "stopped", status=2)
    assert (
        fit("behaviour", "stopped").partition("{")[2] == fit("behaviour", "whole").partition("{")[2]
    )
    fit("text", "words")
    for run in ("whole", "words"):
        assert auc(train("evaluate", tmp_path / run))[0] == 1
    printed = train("export", tmp_path / "whole", tmp_path / "words", "--out", tmp_path / "models")
    assert "This model has no part in the label. The test needs 20 calm days" in printed
    said = "--text", "I saw 4 purple cars", "--behaviour", '{"heart_rate": 70}'
    result = stresslens("analyze", "--json", *said, STRESSLENS_MODELS_DIR=str(tmp_path / "models"))
    scores = json.loads(result.stdout)["methods"]["text_behaviour"]
    assert min(scores["text"], scores["behaviour"]) > 0.5

    def files():
        return {path: path.stat().st_ino for path in (tmp_path / "models").rglob("*")}

    def rename_then_stop(path, to):
        rename(path, to)
        if to == tmp_path / "models" / "behaviour":
            patch.undo()
            raise SystemError

    before, rename = files(), Path.rename
    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(Path, "rename", rename_then_stop)
        train("export", tmp_path / "whole", "--out", tmp_path / "models")
    assert files() == before
    train("export", tmp_path / "whole", "--out", tmp_path / "models")
    changed = {path for path, inode in files().items() if inode != before[path]}
    assert {path.relative_to(tmp_path / "models").parts[0] for path in changed} == {"behaviour"}


@pytest.mark.parametrize(
    ("stressed", "gap_bpm", "reach", "label"),
    [
        ("high", 25, "high", "high"),
        ("medium", 25, "moderate", "moderate"),
        ("high", 0, "none", "unknown"),
    ],
)
def test_behaviour_earns_its_reach_on_unseen_people(tmp_path, stressed, gap_bpm, reach, label):
    rng = np.random.default_rng(0)
    rows = [
        (person, name, round(62 + gap_bpm * (name != "low") + rng.normal(0, 2), 1))
        for person in range(25)
        for name in ["low"] * 4 + [stressed] * 2
    ]
    data, run = imported(tmp_path, "days", "person,label,heart_rate", rows), tmp_path / "run"
    train("fit", "behaviour", "--data", data, "--run", run, "--epochs", 10)
    printed = train("export", run, "--out", tmp_path / "models")
    card = ModelFolder.find("behaviour", tmp_path / "models").manifest
    assert card.reach == reach
    assert card.results["reach_test"]["finding"] in printed
    models = Models(ModelSet.find(tmp_path / "models"))
    assert (
        SelfReportScores(SelfReport(behaviour=Behaviour(heart_rate=90)), models)
        .without_video()
        .stress.label
        == label
    )


@pytest.mark.filterwarnings("ignore::UserWarning:timm")
@pytest.mark.parametrize(
    "backbone",
    [pytest.param(name, marks=() if name == SHIPPED else pytest.mark.slow) for name in BACKBONES],
)
def test_a_short_run_of_a_backbone_is_served(backbone, tmp_path):
    faces = {"happy": astronaut(), "angry": man()}
    rows = [
        (write_photo(tmp_path / f"{n}{label}.jpg", np.roll(face, 3 * n, 1)).name, n, label)
        for n in range(5)
        for label, face in faces.items()
    ]
    data, run, out = (
        imported(tmp_path, "a", "path,person,label", rows),
        tmp_path / "r",
        tmp_path / "m",
    )
    # BEiT's weights are a 350 MB download.
    start = ["--start", "random"] if backbone == "beit" else []
    train(
        "fit",
        "emotion",
        "--data",
        data,
        "--run",
        run,
        "--backbone",
        backbone,
        "--epochs",
        5,
        *start,
    )
    train("export", run, "--out", out)
    photos = (tmp_path / f"0{label}.jpg" for label in faces)
    lines = stresslens("analyze", "--json", *photos, STRESSLENS_MODELS_DIR=str(out)).stdout
    happy, angry = map(json.loads, lines.splitlines())
    # From random weights, so few steps teach too little to move the score.
    assert start or happy["stress"]["score"] < angry["stress"]["score"]
    anger = [each["methods"]["emotion_weighting"]["emotions"]["anger"] for each in (happy, angry)]
    assert anger[0] < anger[1]
    assert {angry["models"][name] for name in ("emotion", "stg_tcn", "verdict")} == {"custom"}


def test_an_export_that_differs_from_its_network_is_a_plain_error(tmp_path, monkeypatch):
    rows = [(n, label, 60 + label, f"I saw {n} cars") for n in range(5) for label in (0, 1)]
    data = imported(tmp_path, "days", "person,label,heart_rate,text", rows)
    monkeypatch.setattr("stresslens_exporters.text.training.TextLearner.max_mean_error", 0)
    said = train("fit", "text", "--data", data, "--run", tmp_path / "run", status=2)
    assert "differs from its ONNX file" in said


def test_a_verdict_is_refused_plainly_if_no_validation_face_is_distressed(tmp_path, models):
    photos = (write_photo(tmp_path / f"{n}.jpg", astronaut()) for n in range(5))
    rows = [(photo.name, photo.stem, "happy") for photo in photos]
    data = Dataset.open(imported(tmp_path, "calm", "path,person,label", rows))
    run = Run.begin(tmp_path / "run", Plan("emotion", "shipped"), data, None)
    with pytest.raises(DataError, match="cannot be fitted on the validation people"):
        fit_frame_verdict(run, models.emotion)


def test_the_shipped_fuse_keeps_its_answer_at_another_stride():
    faces = torch.from_numpy(cv2.resize(astronaut()[58:168, 105:215], (48, 48)))[None, None]
    answers = [
        (network := shipped_network(stride).eval())(faces, torch.zeros(1, network.frames).long())
        for stride in (15, 10)
    ]
    torch.testing.assert_close(*(each.softmax(dim=1) for each in answers), atol=0.15, rtol=0)
