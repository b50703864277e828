import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.labels import stress_with_label
from stresslens.methods.emotion_weighting import STATES, describe
from stresslens.scoring.verdict import Verdict, method_scores, stress_state
from stresslens_models.emotion import EMOTIONS
from stresslens_models.folder import ModelFolder
from tests.media import CARPHONE, astronaut, scenery, write_video

VERDICT = Verdict.of(ModelFolder.find("verdict"))
mixtures = st.lists(st.floats(0.001, 1), min_size=8, max_size=8).map(
    lambda weights: np.array(weights, np.float32) / sum(weights)
)


def face(**shares):
    return np.array([shares.get(name, 0) for name in EMOTIONS], np.float32)


def test_the_papers_example():
    assert stress_state(face(fear=0.42, anger=0.38, disgust=0.10)) == pytest.approx(0.468)


def test_a_neutral_face_scores_the_tables_row():
    states = describe(face(neutral=1), VERDICT.thresholds).states
    assert [states[name].score for name in STATES] == [0.05, 0.40, 0.10, 0.55, 0.65]


@given(mixtures)
def test_a_state_is_flagged_only_above_its_threshold(emotions):
    for name, state in describe(emotions, VERDICT.thresholds).states.items():
        assert state.flagged == (state.score > VERDICT.thresholds[name])


@given(mixtures, mixtures)
def test_the_headline_is_a_probability_that_rises_with_the_stress_state(a, b):
    low, high = (VERDICT.of_faces(each) for each in sorted([a, b], key=stress_state))
    assert 0 <= low <= high <= 1


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted), min_size=3, max_size=3))
def test_a_windows_headline_never_falls_when_a_method_rises(pairs):
    low, high = (
        VERDICT.of_windows(method_scores(mean, fuse, np.array([1 - top, 0, top])))
        for mean, fuse, top in zip(*pairs, strict=True)
    )
    assert 0 <= low <= high + 1e-6 <= 1 + 1e-6


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_only_the_four_distress_emotions_raise_the_label(emotion):
    label = stress_with_label(float(VERDICT.of_faces(face(**{emotion: 1})))).label
    assert (label != "low") == (emotion in ("anger", "disgust", "fear", "sadness"))


@pytest.mark.parametrize(
    ("score", "label"),
    [(0, "low"), (0.3999, "low"), (0.39999, "moderate"), (0.6999, "moderate"), (0.7, "high")],
)
def test_the_label_follows_the_reported_score(score, label):
    assert stress_with_label(score).label == label


def test_a_smile_is_read_as_happy_and_calm(run, clip):
    analysis = run(clip)
    assert analysis.methods.emotion_weighting.emotions["happiness"] > 0.7
    assert analysis.stress.label == "low"


def test_the_batch_size_changes_no_score(run, models, monkeypatch):
    batched = [moment.stress for moment in run(CARPHONE).timeline]
    monkeypatch.setattr(models.emotion, "batch", 1)
    assert [moment.stress for moment in run(CARPHONE).timeline] == pytest.approx(
        batched, abs=1.1e-4
    )


def test_a_recording_is_the_mean_of_its_windows_by_time_with_a_face(run, tmp_path):
    images = [astronaut()] * 30 + [scenery()] * 30 + [astronaut() // 2] * 10 + [scenery()] * 55
    analysis = run(write_video(tmp_path / "a.mp4", images, times_s=np.arange(125) * 2.0))
    first, second, third = analysis.windows
    assert [(w.start_s, w.face_s) for w in analysis.windows] == [(0, 60), (120, 20), (240, 0)]
    assert (first.end_s, second.end_s, third.end_s) == (120, 240, analysis.video.duration_s)
    assert (third.stress.label, third.stress.reason) == ("unknown", "no_face")
    assert third.methods.fuse is third.methods.stg_tcn is None
    for value in (
        lambda result: result.stress.score,
        lambda result: result.methods.emotion_weighting.emotions["happiness"],
        lambda result: result.methods.fuse.probability,
        lambda result: result.methods.stg_tcn.probabilities["low"],
    ):
        assert value(analysis) == pytest.approx(
            0.75 * value(first) + 0.25 * value(second), abs=1e-4
        )
    assert [warning.code for warning in analysis.warnings] == ["low_face_coverage"]


def test_frames_count_for_as_long_as_they_are_shown(run, tmp_path):
    times_s = [0, 1, 2, *(3 + np.arange(10) / 10)]
    path = write_video(tmp_path / "a.mp4", [astronaut()] * 3 + [scenery()] * 10, times_s=times_s)
    assert run(path).video.face_coverage == pytest.approx(0.75, abs=0.02)


def test_a_glimpse_of_a_face_is_too_little(run, tmp_path):
    stress = run(write_video(tmp_path / "a.mp4", [astronaut()] * 2 + [scenery()] * 30)).stress
    assert (stress.label, stress.score, stress.reason) == ("unknown", None, "too_little_face")
