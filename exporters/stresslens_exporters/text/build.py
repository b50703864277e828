"""`stresslens-train text`: fitting, exporting and measuring the text model."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pydantic import JsonValue
from transformers import AutoTokenizer

from stresslens.methods.text_behaviour import words_in
from stresslens_exporters.text import measure, phrases
from stresslens_exporters.text.corpora import Example, read_dreaddit, read_goemotions, read_sad
from stresslens_exporters.text.export import INPUT, UNCALIBRATED, write_graph
from stresslens_exporters.text.training import MINILM, Recipe, TrainingSet, encode, train
from stresslens_exporters.third_party.source import packaged_file
from stresslens_models.folder import TOKENIZER, WORDS, ModelFolder
from stresslens_models.manifest import Card
from stresslens_models.text import Chunker, TextModel

APACHE_ENCODERS = (MINILM, "bert-base-uncased", "google-bert/bert-base-uncased")
# How far int8 may move a score from its network's, on average over the validation passages.
MAX_MEAN_ERROR = 0.03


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

        chances = measure.scores(TextModel(ModelFolder.seal(draft, card)), dreaddit.validation)
        calibration = measure.calibrate(chances, dreaddit.validation)
        card = card.model_copy(update={"calibration": calibration})
        model = TextModel(ModelFolder.seal(draft, card))
        clear = [example for example in sad.validation if not 0.2 < example.target < 0.8]
        results: dict[str, JsonValue] = {
            "int8_mean_error": round(error, 4),
            "dreaddit_validation": measure.on_passages(model, dreaddit.validation, corpus.passages),
            "dreaddit_test": measure.on_passages(model, test, corpus.passages),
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


def _card(corpus: TrainingSet, recipe: Recipe, version: str) -> Card:
    terms = "Apache-2.0" if recipe.encoder in APACHE_ENCODERS else "see their source"
    return Card(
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
