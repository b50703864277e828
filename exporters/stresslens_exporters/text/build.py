"""From data to the `text` model folder."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import JsonValue
from transformers import AutoTokenizer

from stresslens.methods.text_behaviour import words_in
from stresslens_exporters.text import measure, phrases
from stresslens_exporters.text.corpora import Example, read_dreaddit, read_goemotions, read_sad
from stresslens_exporters.text.export import export
from stresslens_exporters.text.train import MINILM, Lessons, Recipe, predict, train
from stresslens_exporters.third_party.source import packaged_file
from stresslens_exporters.weights import expect_small
from stresslens_models.folder import TOKENIZER, WORDS, ModelFolder
from stresslens_models.manifest import Card
from stresslens_models.text import CHUNK_TOKENS, Chunker, TextModel

APACHE_ENCODERS = (MINILM, "bert-base-uncased", "google-bert/bert-base-uncased")
# How far int8 may move a score from its network's, on average over the validation passages.
MAX_MEAN_ERROR = 0.03


def build(data: Path, work: Path, out: Path, recipe: Recipe, version: str) -> ModelFolder:
    dreaddit, test = read_dreaddit(data / "dreaddit")
    sad = read_sad(data / "sad" / "sad.csv")
    emotions = read_goemotions(data / "goemotions")
    lessons = Lessons(dreaddit.training, *map(phrases.unchecked, (sad.training, emotions)))
    card = _card(lessons, recipe, version)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        tokenizer = AutoTokenizer.from_pretrained(recipe.encoder).backend_tokenizer
        tokenizer.save(str(draft / TOKENIZER), pretty=False)
        chunker = Chunker(draft / TOKENIZER)
        network = train(lessons, dreaddit.validation, chunker, recipe, work / "checkpoint.pt")
        expected = np.array(predict(network, chunker, dreaddit.validation))
        export(network, chunker(dreaddit.validation[0].text)[0], draft / "model.onnx")
        english = [*lessons.passages, *lessons.sad, *emotions, *phrases.drawn(4000, recipe.seed)]
        words = _words(english, tokenizer.get_vocab())
        (draft / WORDS).write_text("\n".join(words) + "\n", encoding="utf-8")

        chances = measure.scores(TextModel(ModelFolder.seal(draft, card)), dreaddit.validation)
        error = float(np.abs(chances - 1 / (1 + np.exp(-expected))).mean())
        expect_small(error, MAX_MEAN_ERROR)
        calibration = measure.calibrate(chances, dreaddit.validation)
        card = card.model_copy(update={"calibration": calibration})
        model = TextModel(ModelFolder.seal(draft, card))
        clear = [example for example in sad.validation if not 0.2 < example.target < 0.8]
        results: dict[str, JsonValue] = {
            "int8_mean_error": round(error, 4),
            "dreaddit_validation": measure.on_passages(
                model, dreaddit.validation, lessons.passages
            ),
            "dreaddit_test": measure.on_passages(model, test, lessons.passages),
            "sad_held_out_mild_or_severe": measure.on_one_liners(model, clear),
            **{
                f"model_labelled_{name}": measure.on_one_liners(model, phrases.checks(name))
                for name in ("validation", "test")
            },
        }
        (folder := out / card.name).mkdir(parents=True, exist_ok=True)
        for file in ("model.onnx", TOKENIZER, WORDS):
            shutil.copy(draft / file, folder)
    (folder / "LICENSE").write_text(_notice(recipe.encoder), encoding="utf-8")
    return ModelFolder.seal(folder, card.model_copy(update={"results": results}))


def _words(examples: list[Example], vocabulary: Iterable[str]) -> list[str]:
    """Commonest first. A word in one text alone may well be a name, a typo or a quotation."""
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


def _card(lessons: Lessons, recipe: Recipe, version: str) -> Card:
    terms = "Apache-2.0" if recipe.encoder in APACHE_ENCODERS else "see their source"
    return Card(
        name="text",
        version=version,
        description="A BERT-family encoder in int8: the chance that readers would say that the "
        "writer of an English text sounds stressed. It reads wording, not what someone feels.",
        training_data=f"{recipe.encoder}, fine-tuned on {len(lessons.passages):,} Dreaddit "
        "passages with crowd labels of stress (Turcan and McKeown 2019), and on one-liners drawn "
        f"from three sources: {len(lessons.sad):,} SAD messages, with rated severity as a proxy "
        f"(Mauriello et al. 2021); {len(lessons.emotions):,} GoEmotions comments, with emotion as "
        "a proxy (Demszky et al. 2020); and a grammar of model-labelled statements. Calibrated on "
        "held-out Dreaddit posts.",
        licence=f"Starting weights: {terms}. SAD: MIT. GoEmotions: CC BY 4.0. Dreaddit states no "
        "licence, so check that your use allows a model that was trained on it.",
        input=f"int64 tokens (1, up to {CHUNK_TOKENS + 2}), from stresslens_models.text.Chunker.",
        calibration=measure.UNCALIBRATED,
        reach="high",
    )
