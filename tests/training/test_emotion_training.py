"""Training, on a planted signal: one real face is always labelled happy, and the other angry."""

import csv

import cv2
import numpy as np
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from stresslens.models import Models, ModelSet
from stresslens.pipeline import Task, analyse
from stresslens_exporters.calm_faces import read_calm_faces
from stresslens_exporters.cli import app
from stresslens_exporters.emotion import training
from stresslens_exporters.emotion.backbones import BACKBONES, SHIPPED
from stresslens_exporters.emotion.depthwise import FastDepthwise
from stresslens_exporters.emotion.ferplus import Faces, FerPlus, measure
from stresslens_exporters.emotion.network import EmotionNet
from stresslens_exporters.loop import Checkpoint, RecipeChanged
from stresslens_exporters.own.entries import DataError
from stresslens_models.emotion import EMOTIONS
from stresslens_models.folder import ModelFolder
from tests.media import SHARED, astronaut, man, needs_shared, scenery, write_photo, write_video

COLUMNS = [*reversed(EMOTIONS), "unknown", "NF"]
MESH = ModelFolder.find("face_mesh")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "ferplus").mkdir()
    (folder / "calm_faces").mkdir()
    rng = np.random.default_rng(0)
    crops = {"happiness": astronaut()[58:168, 105:215], "anger": man()[65:175, 105:215]}
    faces = {
        name: cv2.resize(crop[..., 1], (48, 48), interpolation=cv2.INTER_AREA)
        for name, crop in crops.items()
    }
    splits = {}
    for split, count in [("train", 256), ("valid", 16), ("test", 16)]:
        names = list(faces) * (count // 2)
        images = np.stack([faces[name] for name in names]) + rng.normal(0, 3, (count, 48, 48))
        votes = 10 * np.array([[column == name for column in COLUMNS] for name in names], np.uint8)
        splits[split] = {"images": images.clip(0, 255).astype(np.uint8), "votes": votes}
    splits["valid"]["images"][0] = splits["train"]["images"][0]
    splits["test"]["images"][1] = splits["train"]["images"][1]
    for split, arrays in splits.items():
        np.savez(folder / "ferplus" / split, **arrays, columns=COLUMNS)
    write_photo(folder / "calm_faces" / "a.jpg", astronaut())
    with (folder / "calm_faces" / "labels.csv").open("w", newline="") as file:
        header = ["file", "person", "label", "gender", "ethnicity"]
        csv.writer(file).writerows([header, ["a.jpg", "a", "smiling", "", ""]])
    return folder


@pytest.fixture(scope="module")
def ferplus(data):
    return FerPlus(data / "ferplus", data / "work", MESH)


# PyTorch's exporter warns of deprecations inside itself.
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.slow
def test_one_command_goes_from_data_to_a_served_model(data, tmp_path):
    places = ["--data", data, "--work", data / "work", "--out", tmp_path]
    result = CliRunner().invoke(
        app,
        ["emotion", *map(str, places), "--epochs", "10", "--effort", "0.04", "--no-clips"],
        catch_exceptions=False,
    )
    assert result.exit_code == 0
    models = Models(ModelSet.find(tmp_path))
    trained = ("emotion", "fuse", "stg_tcn", "verdict")
    assert {models.versions[name] for name in trained} == {"custom"}
    # With no real clips to pass, the other methods have earned no weight.
    assert list(models.scoring.verdict.combination.weights) == ["emotion_weighting"]
    for image, label, fuse in [(astronaut(), "low", "neutral"), (man(), "high", "stress")]:
        video = write_video(tmp_path / "a.mp4", [image] * 30)
        analysis = analyse(Task(video, "a", 10, 10), models)
        assert analysis.stress.label == analysis.methods.stg_tcn.label == label
        assert analysis.methods.fuse.label == fuse
    assert not any(b"site-packages" in graph.read_bytes() for graph in tmp_path.glob("*/*.onnx"))


def test_missing_data_is_named(tmp_path):
    result = CliRunner().invoke(app, ["emotion", "--data", str(tmp_path), "--out", str(tmp_path)])
    assert result.exit_code == 2
    assert "labels.csv" in result.output


@pytest.mark.parametrize("command", ["emotion", "video"])
def test_missing_clips_are_refused_before_any_training(data, tmp_path, command):
    for name in ("ferplus", "calm_faces"):
        (tmp_path / name).symlink_to(data / name)
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/webcam_a.mp4").touch()
    places = ["--data", tmp_path, "--work", tmp_path / "work", "--out", tmp_path / "out"]
    result = CliRunner().invoke(app, [command, *map(str, places)])
    assert result.exit_code == 2
    assert "lacks crying_then_smiling.mp4, talking_a.mp4, talking_b.mp4." in result.output
    assert "--no-clips" in result.output
    assert not (tmp_path / "work").exists()


def test_a_calm_photo_with_no_face_is_named(tmp_path):
    write_photo(tmp_path / "cup.jpg", scenery())
    (tmp_path / "labels.csv").write_text("file,person,label,gender,ethnicity\ncup.jpg,1,neutral,,")
    with pytest.raises(DataError, match=r"cup\.jpg cannot be used: no_face"):
        read_calm_faces(tmp_path, 48)


def test_an_interrupted_run_resumes_to_the_same_weights(ferplus, models, tmp_path, monkeypatch):
    faces = ferplus.split("valid")
    recipe = training.Recipe(epochs=2, batch_size=8)

    def network():
        torch.manual_seed(0)
        return EmotionNet(BACKBONES[SHIPPED], pretrained=False)

    def weights(name):
        training.train(network(), faces, faces, recipe, tmp_path / name, [models.emotion])
        return torch.load(tmp_path / name)["network"]

    def save_then_stop(self, *state, save=Checkpoint.save):
        save(self, *state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_then_stop)
        weights("resumed")
    torch.testing.assert_close(weights("resumed"), weights("straight"))
    with pytest.raises(RecipeChanged):
        training.train(network(), faces, faces, training.Recipe(epochs=3), tmp_path / "resumed")


def test_faces_that_repeat_in_another_split_are_not_trained_on(ferplus):
    assert np.array_equal(ferplus.training().images, ferplus.split("train").images[2:])


def test_the_protocol_keeps_faces_whose_agreed_votes_have_a_majority_emotion():
    votes = np.array(
        [
            [4, 3, 1, 1, 1, 0, 0, 0, 0, 0],  # 4 of 7, once lone votes are dropped
            [5, 5, 0, 0, 0, 0, 0, 0, 0, 0],
            [4, 0, 0, 0, 0, 0, 0, 0, 6, 0],  # most say "unknown"
            [1, 1, 1, 1, 1, 1, 1, 1, 1, 1],
        ]
    )
    assert Faces(np.arange(4), votes, np.arange(4)).with_majority().images.tolist() == [0]


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("side", [3, 5, 10])
def test_the_fast_depthwise_gradients_are_the_plain_ones(stride, side):
    torch.manual_seed(0)
    plain = nn.Conv2d(6, 6, 5, stride, padding=2, groups=6, bias=False).double()
    x = torch.randn(3, 6, side, side, dtype=torch.double, requires_grad=True)
    torch.testing.assert_close(
        *(
            torch.autograd.grad(conv(x).square().sum(), [x, plain.weight])
            for conv in (FastDepthwise(plain), plain)
        )
    )


@needs_shared
def test_the_shipped_model_scores_what_its_card_says(models, tmp_path):
    faces = FerPlus(SHARED / "ferplus", tmp_path, MESH).split("test").with_majority()
    measured = measure(models.emotion, faces, EMOTIONS.index("neutral"))
    stated = ModelFolder.find("emotion").manifest.results["ferplus_test"]
    assert measured["faces"] == stated["faces"] == 3153
    assert measured["accuracy"] >= 0.84
    assert measured["accuracy"] == pytest.approx(stated["accuracy"], abs=0.003)
