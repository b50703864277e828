"""The appearance model's command, from photos to a served model."""

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.people import ids_of
from stresslens.models import Models, ModelSet
from stresslens_exporters.cli import app
from tests.media import astronaut, man, write_photo


def build(folder, people):
    (photos := folder / "calm_faces").mkdir()
    for index, image in enumerate(people):
        write_photo(photos / f"{index}.png", image)
    rows = "".join(f"{index}.png,{index}\n" for index in range(len(people)))
    (photos / "labels.csv").write_text(f"file,person\n{rows}")
    return CliRunner().invoke(app, ["appearance", "--data", folder, "--out", folder / "out"])


def test_too_few_people_are_refused_plainly(tmp_path):
    result = build(tmp_path, [astronaut(), man()])
    assert (result.exit_code, "at least four people" in result.output) == (2, True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_a_rebuilt_model_is_served_and_tells_two_people_apart(tmp_path):
    result = build(tmp_path, [astronaut(), np.fliplr(astronaut()), man(), np.fliplr(man())])
    assert result.exit_code == 0, result.output
    assert "Apache License" in (tmp_path / "out/appearance/LICENSE").read_text()
    models = Models(ModelSet.find(tmp_path / "out"))
    assert models.versions["appearance"] == "custom"
    assert ids_of([[astronaut()] * 10, [man()] * 10] * 2, 5, models) == [0, 1, 0, 1]
