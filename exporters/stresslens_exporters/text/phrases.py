"""Model-labelled one-line statements: drawn from a grammar to train on, or listed to check with."""

import random
import re
import tomllib
from pathlib import Path

from stresslens_exporters.text.corpora import Example

TARGETS = {"stressed": 0.95, "calm": 0.04}
_HERE = Path(__file__).parent


def checks(name: str) -> list[Example]:
    """Return the `validation` or `test` statements. Neither is ever trained on."""
    lists = tomllib.loads((_HERE / "checks.toml").read_text(encoding="utf-8"))[name]
    return [Example(text, TARGETS[side]) for side in TARGETS for text in _choices(lists[side])]


def generate(count: int, seed: int) -> list[Example]:
    """Return about `count` statements, half of them stressed, typed as carelessly as people do."""
    source = tomllib.loads((_HERE / "phrases.toml").read_text(encoding="utf-8"))
    rules = {name: _choices(rule) for name, rule in source.items()}
    rng = random.Random(seed)

    def expand(rule: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda slot: expand(slot[1]), rng.choice(rules[rule]))

    examples = [
        Example(_with_typos(expand(side), rng), target)
        for side, target in TARGETS.items()
        for _ in range(count // 2)
    ]
    return without_checks(examples)


def without_checks(examples: list[Example]) -> list[Example]:
    """Leave out any example that repeats a validation or test statement."""
    held_out = {_letters(each.text) for name in ("validation", "test") for each in checks(name)}
    return [example for example in examples if _letters(example.text) not in held_out]


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _choices(rule: str) -> list[str]:
    return [choice.strip() for choice in re.split(r"[|\n]", rule.strip())]


def _with_typos(text: str, rng: random.Random) -> str:
    if rng.random() < 0.15:
        text = text.replace("'", "")
    if rng.random() < 0.1 and (words := re.findall(r"[a-z]{6,}", text)):
        word = rng.choice(words)
        at = rng.randrange(1, len(word))
        # The letter is dropped or doubled.
        text = text.replace(word, word[:at] + word[at] * rng.choice((0, 2)) + word[at + 1 :], 1)
    return text + rng.choice(("", "", "", ".", ".", ".", "!", "..."))
