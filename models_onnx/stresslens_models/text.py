"""The text classifier, with the cleaning and tokenising that its training shares."""

import math
import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stresslens_models.folder import TOKENIZER, WORDS, ModelError, ModelFolder
from stresslens_models.runtime import DEFAULT_RUNTIME, Runtime

Tokens = NDArray[np.int64]

# Attention is quadratic in a chunk's length. Nearly all of the training passages fit in one.
CHUNK_TOKENS = 254
LOGIT = "logit"
_QUOTES = str.maketrans("\u2018\u2019\u02bc\u00b4`\u201c\u201d", "'''''\"\"")
_LINK = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
_STRETCHED = re.compile(r"(\D)\1{2,}")


def clean_text(text: str) -> str:
    """Straighten quotes, drop links, emoji and control characters, and cut "soooo" to "soo"."""
    text = unicodedata.normalize("NFKC", text.translate(_QUOTES))
    text = _LINK.sub(" ", "".join(map(_clean_character, text)))
    return _STRETCHED.sub(r"\1\1", " ".join(text.split()))


class Chunker:
    def __init__(self, file: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(file))
        except Exception as error:  # The library raises nothing narrower.
            raise ModelError(f"{file} cannot be loaded: {error}") from error
        # A tokenizer's file may ask for both: MiniLM's own pads and cuts to 128 tokens.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A typed "[SEP]" is text like any other.
        self._tokenizer.encode_special_tokens = True

    def __call__(self, text: str) -> list[Tokens]:
        """Tokenise all of the text, in chunks of even length with their start and end tokens."""
        start, *body, end = self._tokenizer.encode(clean_text(text)).ids
        parts = np.array_split(body, max(1, math.ceil(len(body) / CHUNK_TOKENS)))
        return [np.array([start, *part, end], np.int64) for part in parts]


class TextModel:
    def __init__(self, folder: ModelFolder, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        calibration = folder.manifest.calibration
        if calibration is None or LOGIT not in calibration.weights:
            raise ModelError(f"The manifest in {folder.path} has no calibration for '{LOGIT}'.")
        self._bias, self._weight = calibration.bias, calibration.weights[LOGIT]
        self._chunker = Chunker(folder.file_path(TOKENIZER))
        self._session = runtime.on_cpu(folder)
        # These are the English words that the model knows, commonest first.
        self.words = folder.file_path(WORDS).read_text(encoding="utf-8").split()

    def __call__(self, text: str) -> float:
        """Return the chance that readers would call the writer stressed, averaged over chunks."""
        chunks = self._chunker(text)
        # Chunks run one at a time: activations are quantised over a whole input, so a batch would
        # let one chunk change another's score.
        logits = np.concatenate([self._session(chunk[None])[0] for chunk in chunks])
        return float(np.mean(0.5 + 0.5 * np.tanh((self._bias + self._weight * logits) / 2)))


def _clean_character(character: str) -> str:
    kind = unicodedata.category(character)
    if kind == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    # WordPiece would read a word with an emoji attached as one unknown token.
    return " " if kind in ("So", "Sk") or kind[0] == "C" else character
