"""Building the TensorRT engines ahead of time, and checking them against the CPU."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from stresslens.faces.alignment import DETAIL_PX, enlarged
from stresslens.faces.extractor import AlignedFace, FrameFaces
from stresslens.media.recording import VideoInfo
from stresslens.models import ModelError, Models, Setup
from stresslens.options import AnalysisOptions, SelfReport
from stresslens.pipeline import ExtractedFaces, Task, analyse, score

# The largest error allowed in a probability. Half precision keeps about three digits per layer.
MAX_ERROR = 0.02
FPS = 10
# A full window and then one frame reach both ends of each engine's range of shapes.
PATTERN_FRAMES = 120 * FPS + 1


def check(setup: Setup, sample: Path | None = None) -> float:
    """Build the engines by loading them, and return their largest difference from the CPU."""
    if not (expected := list(_figures(replace(setup, device="cpu").load(), sample))):
        raise ModelError(f"No face is scored in {sample}, so it can check nothing.")
    error = float(np.abs(np.subtract(list(_figures(setup.load(), sample)), expected)).max())
    if not error <= MAX_ERROR:
        raise ModelError(
            f"On '{setup.device}' the results differ from the CPU's by {error:.4f}, which is over "
            f"{MAX_ERROR}. Do not serve on it."
        )
    return error


def _figures(models: Models, sample: Path | None) -> Iterator[float]:
    if sample:
        analysis = analyse(Task(sample, sample.name, FPS, max_duration_s=3600), models)
    else:
        facts = VideoInfo((1, 1), PATTERN_FRAMES / FPS, 1)
        patterns = ExtractedFaces(_patterns(models.emotion.size_px), lambda: facts)
        analysis = score(patterns, "patterns", SelfReport(), AnalysisOptions(), models)
    for window in analysis.windows:
        if (fuse := window.methods.fuse) and (stg_tcn := window.methods.stg_tcn):
            yield from (fuse.probability, *stg_tcn.probabilities.values())
    for moment in analysis.timeline:
        yield from moment.face.emotions.values() if moment.face else ()


def _patterns(size_px: int) -> Iterator[FrameFaces]:
    """Yield seeded random blotches, which stand in for faces when there is no sample video."""
    rng = np.random.default_rng(0)
    for index in range(PATTERN_FRAMES):
        blotches = rng.integers(256, size=(6, 6, 3), dtype=np.uint8)
        crop = enlarged(blotches[..., 0], size_px)
        colour = enlarged(blotches, DETAIL_PX)
        points = rng.normal(0, 0.2, (68, 2)).astype(np.float32)
        yield FrameFaces(
            index / FPS, {0: AlignedFace((0, 0, 1, 1), crop, colour, points)}, "no_face"
        )
