"""Training a tiny encoder on a planted signal: storms are stressful and picnics are not."""

import csv
import random

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from stresslens.methods.text_behaviour import TextBehaviourScorer
from stresslens.options import SelfReport
from stresslens_exporters.loop import Checkpoint, RecipeChanged
from stresslens_exporters.text import DATA_FILES, phrases
from stresslens_exporters.text.build import build
from stresslens_exporters.text.corpora import read_dreaddit, read_goemotions, read_sad
from stresslens_exporters.text.training import Recipe, TrainingSet, train
from stresslens_models.folder import TOKENIZER, ModelFolder
from stresslens_models.text import Chunker

FILLER = ["the", "day", "was", "long", "and", "then", "came"]


def write_csv(file, header, rows):
    with file.open("w", newline="") as lines:
        csv.writer(lines).writerows([header.split(), *rows])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), random.Random(0)
    for name in DATA_FILES:
        (folder / name).parent.mkdir(exist_ok=True)
    for name, posts in [("train", range(120)), ("test", range(200, 210))]:
        rows = [
            (post, f"{' '.join(rng.sample(FILLER, 3))} {word} {post}", label, 1)
            for post in posts
            for label, word in enumerate(["picnic", "storm"])
        ]
        write_csv(folder / f"dreaddit/{name}.csv", "post_id text label confidence", rows)
    messages = [(f"storm {n}", 8) if n % 2 else (f"picnic {n}", 1) for n in range(40)]
    write_csv(folder / "sad/sad.csv", "sentence avg_severity", messages)
    (folder / "goemotions/emotions.txt").write_text("joy\nfear\nanger")
    comments = ["picnic\t0", "I feel the storm\t1", "creepy\t1", "rude\t2", "both\t0,1"]
    (folder / "goemotions/train.tsv").write_text("".join(f"{line}\tid\n" for line in comments))
    return folder


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "picnic", "storm", *FILLER]
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    return Recipe(epochs=3, encoder=str(folder), learning_rate=5e-3)


# PyTorch's exporter warns of deprecations inside itself.
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_another_encoder_learns_the_signal_and_is_served(data, recipe, tmp_path):
    built = build(data, tmp_path / "work", tmp_path, recipe, "trial")
    assert built.manifest.results["dreaddit_test"]["auc"] == 1
    scorer = TextBehaviourScorer(ModelFolder.find("text", tmp_path), ModelFolder.find("behaviour"))
    assert scorer(SelfReport(text="then came the storm")).scores.label == "high"
    assert scorer(SelfReport(text="then came the picnic")).scores.label == "low"
    assert b"site-packages" not in built.file_path("model.onnx").read_bytes()


def test_an_interrupted_run_resumes_to_the_same_weights(data, recipe, tmp_path, monkeypatch):
    split, _ = read_dreaddit(data / "dreaddit")
    corpus, chunker = (
        TrainingSet(split.training[:32], [], []),
        Chunker(f"{recipe.encoder}/{TOKENIZER}"),
    )

    def run(name, recipe=recipe):
        return train(corpus, split.validation[:4], chunker, recipe, tmp_path / name).state_dict()

    def save_then_stop(self, *state, save=Checkpoint.save):
        save(self, *state)
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Checkpoint, "save", save_then_stop)
        run("stopped.pt")
    torch.testing.assert_close(run("stopped.pt"), run("whole.pt"), rtol=0, atol=0)
    with pytest.raises(RecipeChanged):
        run("stopped.pt", Recipe(epochs=9, encoder=recipe.encoder))


def test_no_post_is_in_both_training_and_validation(data):
    split, _ = read_dreaddit(data / "dreaddit")
    training, validation = (
        {example.text.split()[-1] for example in part}
        for part in (split.training, split.validation)
    )
    assert training and validation and not training & validation


def test_a_mild_stressor_is_not_taught_as_stress(data):
    messages = read_sad(data / "sad/sad.csv").training
    assert {(each.text.split()[0], each.stressed) for each in messages} == {
        ("picnic", False),
        ("storm", True),
    }


def test_a_comment_is_taught_as_stress_only_if_the_feeling_is_the_writers(data):
    comments = read_goemotions(data / "goemotions")
    assert {each.text: each.stressed for each in comments} == {
        "picnic": False,
        "I feel the storm": True,
    }


def test_the_grammar_never_gives_a_checking_statement():
    drawn = {each.text.lower().rstrip(".!") for each in phrases.generate(20_000, seed=0)}
    checks = {each.text.lower().rstrip(".!") for each in phrases.checks("test")}
    assert len(drawn) > 10_000
    assert not drawn & checks
