"""Choosing dlib in place of the face mesh."""

import json
from pathlib import Path

import pytest

from tests.media import CARPHONE, scenery, write_photo
from tests.service.calls import stresslens

PREDICTOR = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


@pytest.mark.skipif(not PREDICTOR.exists(), reason="Debian's libdlib-data is not installed")
def test_dlib_follows_the_same_face_to_the_same_label(run, tmp_path):
    settings = {"STRESSLENS_LANDMARKS": "dlib", "STRESSLENS_DLIB_PREDICTOR": str(PREDICTOR)}
    empty = write_photo(tmp_path / "a.jpg", scenery())
    lines = stresslens("analyze", "--json", CARPHONE, empty, **settings).stdout.splitlines()
    face, none = map(json.loads, lines)
    assert face["video"]["face_coverage"] > 0.9
    assert face["stress"]["score"] == pytest.approx(run(CARPHONE).stress.score, abs=0.1)
    assert ("dlib" in face["models"], "face_mesh" in face["models"]) == (True, False)
    assert none["stress"]["reason"] == "no_face"


@pytest.mark.parametrize(
    ("predictor", "message"), [("", "DLIB_PREDICTOR"), (__file__, "not a dlib")]
)
def test_a_missing_or_wrong_predictor_stops_start_up(predictor, message):
    result = stresslens("serve", STRESSLENS_LANDMARKS="dlib", STRESSLENS_DLIB_PREDICTOR=predictor)
    assert (result.returncode, message in result.stderr) == (2, True)
