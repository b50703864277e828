"""The strongest sign stands, as far as its model's manifest lets it reach."""

import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.labels import capped_sign, stress_with_label, strongest
from stresslens.models import Models, ModelSet
from stresslens.options import Behaviour, SelfReport
from stresslens.schema import Explanation, Methods, Sign, Signs, Stress
from stresslens.scoring.overall import SelfReportScores
from stresslens.scoring.span import FaceTime, Totals
from stresslens_models.folder import MANIFEST, SHIPPED, ModelError, ModelFolder

SCORES = st.integers(0, 10_000).map(lambda n: n / 10_000) | st.sampled_from([0.3999, 0.4, 0.7])
SIGNS = st.builds(capped_sign, st.none() | SCORES, st.sampled_from(["none", "moderate", "high"]))
WORRIED = "I can't stop worrying about the rent, and I lie awake every night."
TEXTS = [None, "???", "I had a sandwich for lunch", "I am fine", WORRIED]
SLEEPLESS = Behaviour(sleep_hours=3, sleep_quality=2, heart_rate=110)
DAYS = [None, Behaviour(steps=10), Behaviour(sleep_hours=8.5, sleep_quality=9), SLEEPLESS]
FACE_SHARES = {"emotion_weighting": 0.4, "fuse": 0.0, "stg_tcn": 0.6}


def face(score):
    if score is None:
        return Stress("unknown", None, "no_face"), Methods(), Explanation({}, [])
    stress = Stress(stress_with_label(score).label, score, None, 0.9, "face")
    return stress, Methods(), Explanation(FACE_SHARES, [], Signs.of_face(stress))


def copy_with_reach(name, models_dir, reach):
    """With None, the manifest has no such field, like those that users already hold."""
    (folder := models_dir / name).mkdir()
    manifest = json.loads((SHIPPED / name / MANIFEST).read_text())
    del manifest["reach"]
    (folder / MANIFEST).write_text(json.dumps(manifest | ({"reach": reach} if reach else {})))
    for file in manifest["files"]:
        (folder / file).symlink_to(SHIPPED / name / file)


@pytest.fixture(scope="module")
def moderate_models(tmp_path_factory):
    models_dir = tmp_path_factory.mktemp("models")
    for name in ("verdict", "text", "behaviour"):
        copy_with_reach(name, models_dir, "moderate")
    return Models(ModelSet.find(models_dir))


@given(st.lists(SIGNS, min_size=5, max_size=5))
def test_the_highest_sign_is_named(each):
    signs, scores = Signs(*each), [sign.score for sign in each if sign]
    if not scores:
        assert strongest(signs) is None
        return
    name, sign = strongest(signs)
    assert (sign, sign.score) == (getattr(signs, name), max(scores))


@given(SCORES)
def test_a_reach_caps_the_score_with_the_label(score):
    assert capped_sign(score, "none") is None
    assert capped_sign(score, "high") == Sign(score, stress_with_label(score).label)
    capped = capped_sign(score, "moderate")
    assert capped == (capped_sign(score, "high") if score < 0.7 else Sign(0.6999, "moderate"))


@given(st.none() | SCORES, st.sampled_from(TEXTS), st.sampled_from(DAYS), st.booleans())
def test_no_sign_lowers_another(models, moderate_models, score, text, day, with_behaviour):
    chosen = moderate_models if with_behaviour else models
    result = SelfReportScores(SelfReport(text=text, behaviour=day), chosen).with_face(*face(score))
    alone = [
        SelfReportScores(each, chosen).without_video()
        for each in (SelfReport(text=text), SelfReport(behaviour=day))
    ]
    scores = [each for each in (score, *(a.stress.score for a in alone)) if each is not None]
    stress, why = result.stress, result.explanation
    assert stress.score == max(scores, default=None)
    if not scores:
        assert (stress, why) == (face(None)[0], Explanation({}, []))
        return
    assert astuple(getattr(why.signs, stress.sign)) == (stress.score, stress.label)
    methods = {"face": FACE_SHARES, "words": ["text"], "behaviour": ["behaviour"]}[stress.sign]
    assert sum(why.shares[name] for name in methods) == sum(why.shares.values()) == 1


@pytest.mark.parametrize("text", ["I had a sandwich for lunch", "I am fine"])
def test_calm_words_leave_a_distressed_face_as_it_is(models, text):
    result = SelfReportScores(SelfReport(text=text), models).with_face(*face(0.93))
    assert result.stress == face(0.93)[0]
    assert result.explanation.signs.words.label == "low"
    assert result.explanation.shares == FACE_SHARES | {"text": 0, "behaviour": 0}


def test_a_calm_face_leaves_worried_words_as_they_are(models):
    result = SelfReportScores(SelfReport(text=WORRIED), models).with_face(*face(0.02))
    assert (result.stress.label, result.stress.sign) == ("high", "words")
    assert result.explanation.shares == dict.fromkeys(FACE_SHARES, 0) | {"text": 1, "behaviour": 0}


def test_the_shipped_behaviour_model_has_no_part_in_the_label(models):
    result = SelfReportScores(SelfReport(behaviour=SLEEPLESS), models).with_face(*face(0.02))
    assert (result.stress, result.explanation.signs.behaviour) == (face(0.02)[0], None)
    assert result.methods.text_behaviour.label == "high"


def test_beside_behaviour_alone_an_unusable_text_gives_the_reason(models):
    result = SelfReportScores(SelfReport(text="???", behaviour=SLEEPLESS), models).without_video()
    assert result.stress.reason == "no_words"
    assert [each.code for each in result.warnings] == ["no_words", "behaviour_alone"]


@pytest.mark.parametrize(
    ("sign", "context"),
    [("words", SelfReport(text=WORRIED)), ("behaviour", SelfReport(behaviour=SLEEPLESS))],
)
def test_a_manifest_sets_the_reach_and_leaves_the_papers_output(moderate_models, sign, context):
    result = SelfReportScores(context, moderate_models).without_video()
    assert (result.stress, result.warnings) == (Stress("moderate", 0.6999, None, None, sign), [])
    assert result.methods.text_behaviour.label == "high"


def test_a_verdicts_reach_caps_the_face_and_changes_its_scale(models, moderate_models):
    totals = Totals(scored=FaceTime(face_s=1, weight_s=1), stress_s=0.93)
    assert totals.result(models.scoring).stress == Stress("high", 0.93, None, 1, "face")
    assert totals.result(moderate_models.scoring).stress == Stress(
        "moderate", 0.6999, None, 1, "face"
    )
    assert moderate_models.scoring.verdict.fingerprint != models.scoring.verdict.fingerprint


@pytest.mark.parametrize(
    ("name", "reach"), [("verdict", "high"), ("text", "high"), ("behaviour", "none")]
)
def test_a_folder_that_states_no_reach_has_the_shipped_models(tmp_path, name, reach):
    copy_with_reach(name, tmp_path, None)
    assert ModelFolder.find(name, tmp_path).manifest.effective_reach == reach
    assert ModelFolder.find(name).manifest.reach == reach


@pytest.mark.parametrize(("name", "reach"), [("verdict", "none"), ("behaviour", "low")])
def test_an_impossible_reach_is_refused(tmp_path, name, reach):
    copy_with_reach(name, tmp_path, reach)
    with pytest.raises(ModelError, match="reach"):
        ModelFolder.find(name, tmp_path)
