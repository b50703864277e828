from dataclasses import replace

import onnxruntime as ort
import pytest
from typer.testing import CliRunner

from stresslens.models import ModelError, Models, ModelSet, Setup
from stresslens.pipeline import Task, analyse
from stresslens_exporters import cli, engines
from stresslens_models import devices
from stresslens_models.runtime import Runtime, Session
from tests.media import CARPHONE, scenery, write_photo
from tests.service.calls import stresslens

cpu_build = pytest.mark.skipif(
    devices.NAMES["cuda"] in ort.get_available_providers(), reason="this is a GPU build"
)


@cpu_build
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_missing_device_stops_start_up(device):
    for command in (["serve", "--port", "0"], ["analyze", CARPHONE]):
        result = stresslens(*command, STRESSLENS_DEVICE=device)
        assert result.returncode == 2
        assert f"'{device}' cannot be used" in result.stderr


@cpu_build
def test_engines_cannot_be_built_with_no_gpu():
    assert "install-gpu" in CliRunner().invoke(cli.app, ["export", "--tensorrt"]).output


@cpu_build
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_is_never_swapped_for_the_cpu():
    with pytest.raises(ModelError, match="CUDAExecutionProvider"):
        Session(ModelSet.find().folders["fuse"].file_path("model.onnx"), [devices.CUDA])


def test_a_profile_covers_the_free_axes(tmp_path):
    inputs = {"faces": [1, "k", 48, 48, 3], "slots": [1, 240]}
    _, options = devices.tensorrt(inputs, 240, tmp_path, fp16=False)
    assert options["trt_profile_min_shapes"] == "faces:1x1x48x48x3"
    assert options["trt_profile_max_shapes"] == "faces:1x240x48x48x3"


@pytest.mark.parametrize("fps", [0.1, 10])
def test_a_gpus_batches_stay_in_their_profiles_and_change_no_score(long_clip, tmp_path, run, fps):
    lengths = []

    class Rehearsal(Runtime):
        def on_device(self, folder, file, longest, *, fp16=False):
            session = self.on_cpu(folder, file)

            def measured(*inputs):
                for array, shape in zip(inputs, session.input_shapes, strict=True):
                    axes = zip(array.shape, shape, strict=True)
                    lengths.extend(n / longest(session) for n, a in axes if isinstance(a, str))
                return session(*inputs)

            measured.input_shapes = session.input_shapes
            return measured

    video = long_clip if fps < 1 else CARPHONE
    found = analyse(Task(video, "", fps, 3600), Models(ModelSet.find(), Rehearsal("cuda")))
    assert 0 < min(lengths) <= max(lengths) <= 1
    assert found.stress.score == pytest.approx(run(video, fps).stress.score, abs=2e-4)


def test_the_engines_check_notices_a_difference_and_needs_a_face(tmp_path, monkeypatch):
    setup = Setup.find(None, "cpu", tmp_path)
    monkeypatch.setattr(engines, "PATTERN_FRAMES", 20)
    assert engines.check(setup) == 0

    class Faulty(Setup):
        def load(self):
            models = setup.load()
            if self.device != "cpu":
                models.scoring = replace(models.scoring, fuse=Sure())
            return models

    class Sure:
        frames = 240

        def __call__(self, faces, held_s):
            return 1.0

    with pytest.raises(ModelError, match="differ"):
        engines.check(Faulty(setup.models, "tensorrt", tmp_path), CARPHONE)
    with pytest.raises(ModelError, match="No face"):
        engines.check(setup, write_photo(tmp_path / "a.jpg", scenery()))


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_gpu_agrees_with_the_cpu(device, tmp_path):
    try:
        setup = Setup.find(None, device, tmp_path)
    except ModelError:
        pytest.skip(f"there is no {device} device")
    assert max(engines.check(setup), engines.check(setup, CARPHONE)) <= engines.MAX_ERROR
    assert bool(list(tmp_path.glob("*/*.engine"))) == (device == "tensorrt")
