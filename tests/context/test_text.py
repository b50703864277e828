import logging
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from stresslens.labels import HIGH_FROM, MODERATE_FROM
from stresslens.methods.text_behaviour import TextBehaviourResult
from stresslens.options import MAX_TEXT_CHARACTERS, SelfReport
from stresslens_exporters.text import phrases
from stresslens_exporters.text.corpora import read_dreaddit
from stresslens_models.folder import SHIPPED, TOKENIZER, WORDS, ModelError, ModelFolder
from stresslens_models.text import CHUNK_TOKENS, Chunker
from tests.media import ROOT, SHARED, needs_shared

FOLDER = SHIPPED / "text"
CALM = "We had a slow breakfast and walked to the market, and it was a lovely morning. "
TENSE = "I am terrified of losing my job, I can't sleep, and I don't know what to do. "


@pytest.mark.parametrize(
    "text", ["I can't stop worrying", "stressed", "I'm not okay", "SO ANXIOUS", "I can't relax"]
)
def test_a_stressed_line_is_high(of_text, text):
    assert of_text(text) >= HIGH_FROM


@pytest.mark.parametrize(
    "text", ["I'm not stressed at all", "ok", "I can't stop smiling", "The shop opens at nine."]
)
def test_a_calm_or_plain_line_is_low(of_text, text):
    assert of_text(text) < MODERATE_FROM


def test_nine_in_ten_unseen_lines_land_on_the_right_side(of_text):
    right = [(of_text(e.text) >= MODERATE_FROM) == e.stressed for e in phrases.checks("test")]
    assert np.mean(right) >= 0.9


@needs_shared
def test_the_shipped_file_reaches_the_figures_on_its_card(of_text):
    _, test = read_dreaddit(SHARED / "dreaddit")
    truth, scores = [e.stressed for e in test], np.array([of_text(e.text) for e in test])
    card = ModelFolder.find("text").manifest.results["dreaddit_test"]
    assert roc_auc_score(truth, scores) == pytest.approx(card["auc"], abs=0.003)
    assert f1_score(truth, scores >= MODERATE_FROM) == pytest.approx(card["f1_from_0.4"], abs=0.01)
    assert card["auc"] >= 0.88
    assert card["f1_from_0.4"] >= 0.8


@pytest.mark.parametrize(
    "typed",
    [
        "I CAN'T COPE, SO STRESSED",
        "I can\u2019t cope, so stressed",
        "I can't cope, so stressed😩😩",
        "  I can't\r\ncope,\u00a0so stres\u200bsed\x00",
        "I can't cope, so stressed https://example.org/a?b=c",
    ],
)
def test_how_a_line_is_typed_does_not_change_its_score(of_text, typed):
    assert of_text(typed) == of_text("I can't cope, so stressed")


@pytest.mark.parametrize(
    "text",
    [
        *("ok", "no", "meh", "ugh", "idk tbh", "stresed", "sooooo tiiiired", "im realy anxoius"),
        *("frazzled", "Kubernetes is down again", "met José at the café, all good", "LA is hot"),
    ],
)
def test_short_and_careless_english_is_scored(scorer, text):
    assert scorer(SelfReport(text=text)).text_reason is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *((text, "empty_text") for text in ("", " \n\t")),
        *((text, "no_words") for text in ("?!...", "12345", "😩😩", "https://example.org")),
        ("Estoy muy estresado por el trabajo", "not_english"),
        ("No me gusta", "not_english"),
        ("Je suis très stressé", "not_english"),
        ("Ich bin so gestresst", "not_english"),
        ("Sono stanco e non dormo", "not_english"),
        ("Ik ben zo moe", "not_english"),
        ("Я очень устал", "not_english"),
        ("我今天压力很大 ok", "not_english"),
        ("asdkjh qwpoeiru zxmcnv", "not_english"),
    ],
)
def test_text_that_cannot_be_judged_gets_a_reason_and_no_score(scorer, text, reason):
    assert scorer(SelfReport(text=text)) == TextBehaviourResult(None, reason, None)


@given(st.text(max_size=60), st.sampled_from(["", CALM]))
def test_any_text_gets_a_score_in_range_or_a_reason(scorer, noise, start):
    judgement = scorer(SelfReport(text=start + noise))
    assert (judgement.scores is None) == (judgement.text_reason is not None)
    assert judgement.scores is None or 0 <= judgement.scores.text <= 1


def test_the_end_of_a_long_text_counts_as_much_as_its_start(of_text):
    ending, starting = of_text(CALM * 40 + TENSE * 40), of_text(TENSE * 40 + CALM * 40)
    assert of_text(CALM * 80) + 0.2 < ending < of_text(TENSE * 80) - 0.2
    assert ending == pytest.approx(starting, abs=0.1)


def test_the_longest_text_is_cut_into_even_chunks_with_nothing_lost_or_padded():
    chunker = Chunker(FOLDER / TOKENIZER)
    repeats = MAX_TEXT_CHARACTERS // len(TENSE)
    (one,), chunks = chunker(TENSE), chunker(TENSE * repeats)
    assert np.concatenate([chunk[1:-1] for chunk in chunks]).tolist() == [*one[1:-1]] * repeats
    assert max(map(len, chunks)) <= min(CHUNK_TOKENS + 2, min(map(len, chunks)) + 1)
    assert len(chunker("ok")[0]) == 3


def test_a_typed_marker_is_not_taken_for_the_models_own():
    (chunk,) = Chunker(FOLDER / TOKENIZER)("fine [SEP] fine")
    assert chunk[-1] not in chunk[:-1]


def test_no_text_reaches_a_log(scorer, caplog, capfd):
    with caplog.at_level(logging.DEBUG):
        judgements = [scorer(SelfReport(text=text)) for text in ("my secret fear", "mi secreto")]
    assert "secret" not in caplog.text + "".join(capfd.readouterr()) + repr(judgements)


def test_the_folder_fits_its_budget():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) <= 24_000_000


def test_no_pair_of_products_can_saturate_on_a_processor_without_vnni():
    graph = onnx.load(FOLDER / "model.onnx").graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    weights = [constants[node.input[1]] for node in graph.node if node.op_type == "MatMulInteger"]
    assert 2 * 255 * max(int(np.abs(each.astype(int)).max()) for each in weights) < 2**15


@pytest.mark.parametrize("file", [TOKENIZER, WORDS])
def test_a_changed_vocabulary_is_refused(tmp_path, file):
    shutil.copytree(FOLDER, tmp_path / "text")
    with (tmp_path / "text" / file).open("a") as changed:
        changed.write(" ")
    with pytest.raises(ModelError, match="damaged"):
        ModelFolder.find("text", tmp_path)


def test_serving_imports_no_training_library():
    code = "import sys, stresslens.methods.text_behaviour; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", "transformers", "huggingface_hub"} & set(loaded)
