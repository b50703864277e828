"""Finds model folders, and checks that they are whole and belong together."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from stresslens_models.manifest import Manifest, ModelCard

SHIPPED = Path(__file__).parent / "shipped"
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
WORDS = "words.txt"


class ModelError(Exception):
    """A model cannot be served as it is."""


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def find(cls, name: str, models_dir: Path | None = None) -> Self:
        """Open `models_dir/name` if it exists, or else the shipped model, and verify its files."""
        path = models_dir / name if models_dir and (models_dir / name).exists() else SHIPPED / name
        try:
            manifest = Manifest.model_validate_json((path / MANIFEST).read_bytes())
            for file_name, expected in manifest.files.items():
                if _sha256(file := path / file_name) != expected:
                    raise ModelError(f"{file} is damaged: its checksum is not the manifest's.")
        except (OSError, ValidationError) as error:
            raise ModelError(f"The model in {path} cannot be read: {error}") from error
        if manifest.name != name:
            raise ModelError(f"{path} holds the model '{manifest.name}', not '{name}'.")
        return cls(path, manifest)

    @classmethod
    def write_manifest(
        cls, path: Path, card: ModelCard, fitted_on: Iterable["ModelFolder"] = ()
    ) -> Self:
        """Write the manifest for the graphs that lie in `path`, and a text model's vocabulary."""
        files = sorted(file for kind in ("*.onnx", TOKENIZER, WORDS) for file in path.glob(kind))
        manifest = Manifest(
            **dict(card),
            format_version=1,
            files={file.name: _sha256(file) for file in files},
            fitted_on={source.manifest.name: source.checksum for source in fitted_on},
        )
        path.mkdir(parents=True, exist_ok=True)
        (path / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls(path, manifest)

    @property
    def checksum(self) -> str:
        """A hash of the model's files alone, so that rewording its card invalidates nothing."""
        digests = [digest for _, digest in sorted(self.manifest.files.items())]
        return hashlib.sha256("".join(digests).encode()).hexdigest()

    def file_path(self, file: str) -> Path:
        if file not in self.manifest.files:
            raise ModelError(f"The manifest in {self.path} does not list {file}.")
        return self.path / file

    def check_labels(self, labels: tuple[str, ...]) -> None:
        if self.manifest.labels != labels:
            raise ModelError(f"The labels in {self.path} must be {', '.join(labels)}.")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
