"""`stresslens-train text`: fitting, exporting and measuring the text model."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from transformers import AutoTokenizer

from stresslens.labels import MODERATE_FROM, stress_with_label
from stresslens.methods.text_behaviour import words_in
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.text import phrases
from stresslens_exporters.text.corpora import Example, read_dreaddit, read_goemotions, read_sad
from stresslens_exporters.text.network import INPUT, UNCALIBRATED, write_graph
from stresslens_exporters.text.training import MINILM, Recipe, TrainingSet, encode, train
from stresslens_exporters.third_party import packaged_file
from stresslens_models.folder import TOKENIZER, WORDS, ModelFolder
from stresslens_models.manifest import Calibration, ModelCard
from stresslens_models.text import LOGIT, Chunker, TextModel

APACHE_ENCODERS = (MINILM, "bert-base-uncased", "google-bert/bert-base-uncased")
# How far int8 may move a score from its network's, on average over the validation passages.
MAX_MEAN_ERROR = 0.03
Scores = NDArray[np.float64]


def build(data: Path, work: Path, out: Path, recipe: Recipe, version: str) -> ModelFolder:
    dreaddit, test = read_dreaddit(data / "dreaddit")
    sad = read_sad(data / "sad" / "sad.csv")
    emotions = read_goemotions(data / "goemotions")
    one_liners = map(phrases.without_checks, (sad.training, emotions))
    corpus = TrainingSet(dreaddit.training, *one_liners)
    card = _card(corpus, recipe, version)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        tokenizer = AutoTokenizer.from_pretrained(recipe.encoder).backend_tokenizer
        tokenizer.save(str(draft / TOKENIZER), pretty=False)
        chunker = Chunker(draft / TOKENIZER)
        network = train(corpus, dreaddit.validation, chunker, recipe, work / "checkpoint.pt")
        texts = [tokens for tokens, _ in encode(dreaddit.validation, chunker)]
        error = write_graph(network, texts, draft / "model.onnx", MAX_MEAN_ERROR)
        english = [*corpus.passages, *corpus.sad, *emotions, *phrases.generate(4000, recipe.seed)]
        words = _words(english, tokenizer.get_vocab())
        (draft / WORDS).write_text("\n".join(words) + "\n", encoding="utf-8")

        chances = _scores(TextModel(ModelFolder.write_manifest(draft, card)), dreaddit.validation)
        calibration = _calibrate(chances, dreaddit.validation)
        card = card.model_copy(update={"calibration": calibration})
        model = TextModel(ModelFolder.write_manifest(draft, card))
        clear = [example for example in sad.validation if not 0.2 < example.target < 0.8]
        results: dict[str, JsonValue] = {
            "int8_mean_error": round(error, 4),
            "dreaddit_validation": _on_passages(model, dreaddit.validation, corpus.passages),
            "dreaddit_test": _on_passages(model, test, corpus.passages),
            "sad_held_out_mild_or_severe": _on_one_liners(model, clear),
            **{
                f"model_labelled_{name}": _on_one_liners(model, phrases.checks(name))
                for name in ("validation", "test")
            },
        }
        (folder := out / card.name).mkdir(parents=True, exist_ok=True)
        for file in ("model.onnx", TOKENIZER, WORDS):
            shutil.copy(draft / file, folder)
    (folder / "LICENSE").write_text(_notice(recipe.encoder), encoding="utf-8")
    return ModelFolder.write_manifest(folder, card.model_copy(update={"results": results}))


def _words(examples: list[Example], vocabulary: Iterable[str]) -> list[str]:
    """List English words, commonest first. A word seen only once may be a name or a typo."""
    counts = Counter(word for example in examples for word in set(words_in(example.text)))
    common = {word for word, count in counts.items() if count > 1 and word.isascii()}
    # The encoder knows rarer words. Its short ones include too many foreign ones.
    rarer = {word for word in vocabulary if re.fullmatch("[a-z]{7,}", word)}
    return sorted(common | rarer, key=lambda word: (-counts[word], word))


def _notice(encoder: str) -> str:
    notice = f"Fine-tuned and quantised from {encoder}"
    if encoder not in APACHE_ENCODERS:
        return f"{notice}, whose own licence applies.\n"
    apache = packaged_file("huggingface_hub", "LICENSE").read_text(encoding="utf-8")
    return f"{notice}, which is under this licence:\n\n{apache}"


def _card(corpus: TrainingSet, recipe: Recipe, version: str) -> ModelCard:
    terms = "Apache-2.0" if recipe.encoder in APACHE_ENCODERS else "see their source"
    return ModelCard(
        name="text",
        version=version,
        description="A BERT-family encoder in int8: the chance that readers would say that the "
        "writer of an English text sounds stressed. It reads wording, not what someone feels.",
        training_data=f"{recipe.encoder}, fine-tuned on {len(corpus.passages):,} Dreaddit "
        "passages with crowd labels of stress (Turcan and McKeown 2019), and on one-liners drawn "
        f"from three sources: {len(corpus.sad):,} SAD messages, with rated severity as a proxy "
        f"(Mauriello et al. 2021); {len(corpus.emotions):,} GoEmotions comments, with emotion as "
        "a proxy (Demszky et al. 2020); and a grammar of model-labelled statements. Calibrated on "
        "held-out Dreaddit posts.",
        licence=f"Starting weights: {terms}. SAD: MIT. GoEmotions: CC BY 4.0. Dreaddit states no "
        "licence, so check that your use allows a model that was trained on it.",
        input=INPUT,
        calibration=UNCALIBRATED,
        reach="high",
    )


def _scores(model: TextModel, examples: list[Example]) -> Scores:
    return np.array([model(example.text) for example in examples])


def _calibrate(uncalibrated: Scores, validation: list[Example]) -> Calibration:
    chances = uncalibrated.clip(1e-6, 1 - 1e-6)[:, None]
    curve = LogisticRegression(C=100).fit(np.log(chances / (1 - chances)), _truth(validation))
    weight, bias = (round(value.item(), 4) for value in (curve.coef_, curve.intercept_))
    if weight <= 0:
        raise DataError("This text model's score does not rise with stress.")
    return Calibration(bias=bias, weights={LOGIT: weight})


def _on_passages(model: TextModel, examples: list[Example], training: list[Example]) -> JsonValue:
    truth, chances = _truth(examples), _scores(model, examples)
    tfidf = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=3))
    tfidf.fit([example.text for example in training], _truth(training))
    by_tfidf = tfidf.predict_proba([example.text for example in examples])[:, 1]
    labels = np.array([stress_with_label(chance).label for chance in chances.tolist()])
    return {
        "passages": len(examples),
        **_figures(truth, chances),
        "baseline_tfidf_logistic_regression": {**_figures(truth, by_tfidf)},
        "baseline_always_stressed": {**_figures(truth, np.ones(len(truth)))},
        "by_label": {
            str(label): {"passages": count, "stressed": int(truth[labels == label].sum())}
            for label, count in sorted(Counter(labels).items())
        },
    }


def _on_one_liners(model: TextModel, examples: list[Example]) -> JsonValue:
    """Count the calm statements that are `low`, and the stressed ones that are not."""
    truth, flagged = _truth(examples), _scores(model, examples) >= MODERATE_FROM
    return {
        side: {"statements": int(among.sum()), "right": int((flagged == truth)[among].sum())}
        for side, among in (("stressed", truth), ("calm", ~truth))
    }


def _truth(examples: list[Example]) -> NDArray[np.bool_]:
    return np.array([example.stressed for example in examples])


def _figures(truth: NDArray[np.bool_], chances: Scores) -> dict[str, float]:
    figures = {
        "auc": roc_auc_score(truth, chances),
        **{f"f1_from_{cut}": f1_score(truth, chances >= cut) for cut in (MODERATE_FROM, 0.5)},
        "brier": brier_score_loss(truth, chances),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}
