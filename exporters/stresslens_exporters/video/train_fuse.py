"""Teaching FUSE the share of distress, on a CPU.

That share depends neither on the order of the frames nor on colour, so all of a token's pixel
channels share one weight while it learns. That leaves far fewer weights to fit, and lets two
made-up frames stand in exactly for a whole recording.
"""

from copy import deepcopy
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from stresslens.faces.alignment import DETAIL_PX
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.video.fuse import SIDE_PX, CrossAttention, Fuse, Layer
from stresslens_exporters.video.recordings import BOUNDS, Editor, Recordings
from stresslens_exporters.video.takes import FRAMES, Takes
from stresslens_exporters.video.tokens import POSITION_WIDTH, FoldedTokens, channels
from stresslens_exporters.video.train import Stage, balanced_loss, fit

Part = TypeVar("Part", bound=nn.Module)
READING = Stage(steps=6000, learning_rate=1e-3, batch_size=64, seed=1)
MIXING = Stage(steps=1000, learning_rate=2e-4, batch_size=64, seed=2)
FINISHING = Stage(steps=200, learning_rate=5e-5, batch_size=32, seed=3)
# How much faster the shared weight learns than a position's. The best of a few on validation.
KEY_GAIN, VALUE_GAIN = 200, 30


class Tied(nn.Module):
    """Makes a key or value matrix from one column for all pixel channels, and the positions'."""

    def __init__(self, planes: int, gain: float) -> None:
        super().__init__()
        self._planes = planes
        self._gain = gain

    def forward(self, columns: Tensor) -> Tensor:
        shared = columns[:, :1] * (self._gain / self._planes)
        return torch.cat([shared.expand(-1, self._planes), columns[:, 1:]], dim=1)

    def right_inverse(self, matrix: Tensor) -> Tensor:
        """The starting columns."""
        return 0.05 * torch.randn(len(matrix), 1 + POSITION_WIDTH)


class StandIns:
    """Two frames whose pixels have a recording's mean and mean square: all that tied FUSE sees."""

    def __init__(self, takes: Takes) -> None:
        batches = map(channels, torch.split(torch.from_numpy(takes.colours), 256))
        self._moments = torch.cat([torch.cat([x.mean(1), x.square().mean(1)], 1) for x in batches])

    def __call__(self, recordings: Recordings) -> Tensor:
        takes = torch.from_numpy(recordings.frames[:, ::FRAMES] // FRAMES)
        shares = F.one_hot(torch.from_numpy(recordings.slots // FRAMES)).float().mean(dim=1)
        mixed = F.embedding_bag(
            takes, self._moments.flatten(1), mode="sum", per_sample_weights=shares
        )
        mean, square = mixed.view(-1, 2, DETAIL_PX, DETAIL_PX).unbind(dim=1)
        spread = (square - mean.square()).clamp(min=0).sqrt()
        return torch.stack([mean + spread] * 3 + [mean - spread] * 3, dim=1)


def pretrained(editor: Editor, effort: float, work: Path) -> Fuse:
    """On a token for each pixel of the crop. The self-attention, the slow part, joins late."""
    torch.manual_seed(0)
    network = Fuse(SHIPPED_STRIDE)
    for cross in _parts(network, CrossAttention):
        for linear, gain in ((cross.key, KEY_GAIN), (cross.value, VALUE_GAIN)):
            tied = Tied(3 * network.frames, gain)
            parametrize.register_parametrization(linear, "weight", tied, unsafe=True)
    blocks = {layer: layer.blocks for layer in _parts(network, Layer)}
    for layer in blocks:
        layer.blocks = nn.Sequential()
    _learn(network, editor, READING.scaled(effort), DETAIL_PX, work / "fuse-reading.pt")
    for layer, own in blocks.items():
        layer.blocks = own
        # So each starts by changing nothing.
        for block in own:
            for parameter in block.get_submodule("out").parameters():
                nn.init.zeros_(parameter)
    _learn(network, editor, MIXING.scaled(effort), DETAIL_PX, work / "fuse-mixing.pt")
    return network


def finished(tied: Fuse, editor: Editor, effort: float, work: Path) -> Fuse:
    """A copy that has gone on learning with all the published tokens, with plain weights."""
    tied = deepcopy(tied)
    _learn(tied, editor, FINISHING.scaled(effort), SIDE_PX, work / "fuse-finishing.pt")
    plain = Fuse(SHIPPED_STRIDE)
    names = [name.rpartition(".") for name in plain.state_dict()]
    plain.load_state_dict({"".join(n): getattr(tied.get_submodule(n[0]), n[2]) for n in names})
    return plain.eval()


def _learn(network: Fuse, editor: Editor, stage: Stage, side_px: int, checkpoint: Path) -> None:
    stand_ins = StandIns(editor.takes)
    slots = (torch.arange(network.frames) % 2).expand(stage.batch_size, -1)

    def loss_of(recordings: Recordings) -> Tensor:
        frames = stand_ins(recordings)
        frames[::2] = frames[::2].flip(-1)
        logits = network.classify(FoldedTokens(frames, slots, side_px), len(frames))
        return balanced_loss(logits, recordings, BOUNDS[:1])

    fit(network, loss_of, editor, stage, checkpoint)


def _parts(network: nn.Module, kind: type[Part]) -> list[Part]:
    return [part for part in network.modules() if isinstance(part, kind)]
