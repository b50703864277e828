"""Training FUSE, on synthetic recordings with a CPU, or on imported ones.

A synthetic recording's label is its share of distress. That depends neither on the order of the
frames nor on colour, so all of a token's pixel channels share one weight while it learns. This
leaves far fewer weights to fit, and lets two made-up frames stand in exactly for a recording.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from stresslens.faces.alignment import DETAIL_PX
from stresslens.methods.fuse import kept_fps
from stresslens.schema import Methods
from stresslens_exporters.fuse.network import (
    SIDE_PX,
    CrossAttention,
    Fuse,
    Layer,
    card_fields,
    shipped_network,
    write_graph,
)
from stresslens_exporters.fuse.tokens import POSITION_WIDTH, FoldedTokens, channels
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.learner import Sample, collate
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.video.recordings import BOUNDS, Recordings, RecordingSampler
from stresslens_exporters.video.synthesis import FRAMES, SyntheticClips
from stresslens_exporters.video.training import (
    OWN_LABELS,
    Stage,
    VideoLearner,
    balanced_loss,
    train_stage,
)
from stresslens_models.fuse import LABELS, resample_indices

Part = TypeVar("Part", bound=nn.Module)
CROSS_ATTENTION_STAGE = Stage(steps=6000, learning_rate=1e-3, batch_size=64, seed=1)
SELF_ATTENTION_STAGE = Stage(steps=1000, learning_rate=2e-4, batch_size=64, seed=2)
FINE_TUNING_STAGE = Stage(steps=200, learning_rate=5e-5, batch_size=32, seed=3)
# How much faster the shared weight learns than a position's. A few were tried on validation.
KEY_GAIN, VALUE_GAIN = 200, 30


class TiedWeights(nn.Module):
    """A key or value matrix in which the columns of all pixel channels are one shared column."""

    def __init__(self, planes: int, gain: float) -> None:
        super().__init__()
        self._planes = planes
        self._gain = gain

    def forward(self, columns: Tensor) -> Tensor:
        shared = columns[:, :1] * (self._gain / self._planes)
        return torch.cat([shared.expand(-1, self._planes), columns[:, 1:]], dim=1)

    def right_inverse(self, matrix: Tensor) -> Tensor:
        """Return random starting columns, whatever the matrix held."""
        return 0.05 * torch.randn(len(matrix), 1 + POSITION_WIDTH)


class SummaryFrames:
    """Makes two frames with a recording's mean and mean square, which is all tied FUSE sees."""

    def __init__(self, clips: SyntheticClips) -> None:
        batches = map(channels, torch.split(torch.from_numpy(clips.colours), 256))
        self._moments = torch.cat([torch.cat([x.mean(1), x.square().mean(1)], 1) for x in batches])

    def __call__(self, recordings: Recordings) -> Tensor:
        clips = torch.from_numpy(recordings.frames[:, ::FRAMES] // FRAMES)
        shares = F.one_hot(torch.from_numpy(recordings.slots // FRAMES)).float().mean(dim=1)
        mixed = F.embedding_bag(
            clips, self._moments.flatten(1), mode="sum", per_sample_weights=shares
        )
        mean, square = mixed.view(-1, 2, DETAIL_PX, DETAIL_PX).unbind(dim=1)
        spread = (square - mean.square()).clamp(min=0).sqrt()
        return torch.stack([mean + spread] * 3 + [mean - spread] * 3, dim=1)


def pretrain(sampler: RecordingSampler, effort: float, work: Path) -> Fuse:
    """Train with a token for each pixel of the crop. The slow self-attention is added late."""
    torch.manual_seed(0)
    network = Fuse(SHIPPED_STRIDE)
    for cross in _parts(network, CrossAttention):
        for linear, gain in ((cross.key, KEY_GAIN), (cross.value, VALUE_GAIN)):
            tied = TiedWeights(3 * network.frames, gain)
            parametrize.register_parametrization(linear, "weight", tied, unsafe=True)
    blocks = {layer: layer.blocks for layer in _parts(network, Layer)}
    for layer in blocks:
        layer.blocks = nn.Sequential()
    stage = CROSS_ATTENTION_STAGE.scaled(effort)
    _train(network, sampler, stage, DETAIL_PX, work / "fuse-reading.pt")
    for layer, own in blocks.items():
        layer.blocks = own
        # With zero outputs, each new block starts by changing nothing.
        for block in own:
            for parameter in block.get_submodule("out").parameters():
                nn.init.zeros_(parameter)
    stage = SELF_ATTENTION_STAGE.scaled(effort)
    _train(network, sampler, stage, DETAIL_PX, work / "fuse-mixing.pt")
    return network


def fine_tune(tied: Fuse, sampler: RecordingSampler, effort: float, work: Path) -> Fuse:
    """Train a copy further with all of the paper's tokens, and return it with untied weights."""
    tied = deepcopy(tied)
    _train(tied, sampler, FINE_TUNING_STAGE.scaled(effort), SIDE_PX, work / "fuse-finishing.pt")
    plain = Fuse(SHIPPED_STRIDE)
    names = [name.rpartition(".") for name in plain.state_dict()]
    plain.load_state_dict({"".join(n): getattr(tied.get_submodule(n[0]), n[2]) for n in names})
    return plain.eval()


def _train(
    network: Fuse, sampler: RecordingSampler, stage: Stage, side_px: int, checkpoint: Path
) -> None:
    summary_frames = SummaryFrames(sampler.clips)
    slots = (torch.arange(network.frames) % 2).expand(stage.batch_size, -1)

    def loss_of(recordings: Recordings) -> Tensor:
        frames = summary_frames(recordings)
        frames[::2] = frames[::2].flip(-1)
        logits = network.classify(FoldedTokens(frames, slots, side_px), len(frames))
        return balanced_loss(logits, recordings, BOUNDS[:1])

    train_stage(network, loss_of, sampler, stage, checkpoint)


def _parts(network: nn.Module, kind: type[Part]) -> list[Part]:
    return [part for part in network.modules() if isinstance(part, kind)]


class FuseLearner(VideoLearner):
    labels = LABELS
    learning_rate = 2e-4

    def samples(self, entry: Entry) -> Iterator[Sample]:
        frames = Fuse.frames_at(self.run.plan.stride)
        for faces, ticks in self.windows(entry, kept_fps(frames)):
            used, slots = np.unique(resample_indices(ticks, frames), return_inverse=True)
            yield torch.from_numpy(np.stack([faces[i].colour for i in used])), torch.tensor(slots)

    def network(self, examples: list[Sample]) -> Fuse:
        return (shipped_network if self.from_shipped else Fuse)(self.run.plan.stride)

    def logits(self, network: Fuse, batch: list[Sample], rng: np.random.Generator | None) -> Tensor:
        mirrored = [(f.flip(2) if rng and rng.random() < 0.5 else f, slots) for f, slots in batch]
        logits: Tensor = network(*collate(mirrored, network))
        return logits

    def export(self, network: Fuse, training: Sequence[Entry], folder: Path) -> dict[str, Any]:
        faces, _ = next(self.samples(training[0]))
        write_graph(network, faces[torch.arange(4) % len(faces)], folder)
        return card_fields(self.run.plan.stride, OWN_LABELS)

    def probabilities(self, methods: Methods) -> list[float] | None:
        return [1 - found.probability, found.probability] if (found := methods.fuse) else None
