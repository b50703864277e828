"""How many held-out calm texts the `words` sign leaves `low`: python -m benchmarks.words DATA

DATA holds the `dreaddit`, `sad` and `goemotions` folders that the text model is trained from.
"""

import sys
from collections import Counter
from pathlib import Path

from stresslens.methods.text_behaviour import TextBehaviourScorer
from stresslens.options import SelfReport
from stresslens_exporters.text import phrases
from stresslens_exporters.text.corpora import EMOTION_TARGETS, read_dreaddit, read_sad
from stresslens_models.folder import ModelFolder


def calm_texts(data: Path) -> dict[str, list[str]]:
    passages = read_dreaddit(data / "dreaddit")[1]
    messages = read_sad(data / "sad" / "sad.csv").validation
    positive = {name for name, target in EMOTION_TARGETS.items() if target < 0.1}
    return {
        "Dreaddit, not stressed": [each.text for each in passages if not each.stressed],
        "GoEmotions, neutral": _comments(data / "goemotions", {"neutral"}),
        "GoEmotions, positive": _comments(data / "goemotions", positive),
        "SAD, mild": [each.text for each in messages if each.target <= 0.2],
        "model-labelled, calm": [each.text for each in phrases.checks("test") if not each.stressed],
    }


def _comments(folder: Path, emotions: set[str]) -> list[str]:
    """The test comments with just one of `emotions`, no masked name, and no twin in training."""
    names = (folder / "emotions.txt").read_text(encoding="utf-8").split()
    wanted = {str(names.index(emotion)) for emotion in emotions}
    training, test = (
        [line.split("\t") for line in text.rstrip("\n").split("\n")]
        for text in ((folder / name).read_text("utf-8") for name in ("train.tsv", "test.tsv"))
    )
    seen = {text for text, *_ in training}
    return [text for text, ids, _ in test if ids in wanted and "[" not in text and text not in seen]


def main(data: Path) -> None:
    scorer = TextBehaviourScorer(ModelFolder.find("text"), ModelFolder.find("behaviour"))
    for name, texts in calm_texts(data).items():
        signs = (scorer.signs(scorer(SelfReport(text=text))).words for text in texts)
        labels = Counter(sign.label for sign in signs if sign)
        shares = ", ".join(f"{label} {n / labels.total():.1%}" for label, n in labels.most_common())
        print(f"{name}: {labels.total()} scored; {shares}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
