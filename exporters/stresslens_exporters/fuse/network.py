"""FUSE (Gkikas et al., arXiv:2608.10442): four states read a whole recording in one pass.

The network comes first. Its ONNX graph, its card and its shipped weights follow.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens.faces.alignment import DETAIL_PX
from stresslens_exporters.fuse.tokens import (
    POSITION_WIDTH,
    SEGMENTS,
    FoldedTokens,
    Tokens,
    channels,
)
from stresslens_exporters.graphs import check_graph, write_checked_graph
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.weights import read_weights
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import LABELS

FULL_RATE_FRAMES = 3600
SIDE_PX = 224
# State width, attention width per head, and the number of self-attention blocks and of their heads.
LAYERS = ((128, 64, 8), (112, 48, 6), (96, 32, 4), (80, 16, 2))
DROPOUT = 0.1
# The largest error allowed in a probability, with the weights stored in 8 bits.
MAX_ERROR = 0.05


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU())
        self.out = nn.Linear(4 * width, width)

    def forward(self, states: Tensor) -> Tensor:
        return states + F.dropout(self.out(self.inner(states)), DROPOUT, self.training)


class CrossAttention(nn.Module):
    """Each state is the single query over the tokens of its own segment."""

    def __init__(self, width: int, dim: int, token_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, dim, bias=False)
        self.key = nn.Linear(token_width, dim, bias=False)
        self.value = nn.Linear(token_width, dim, bias=False)
        self.out = nn.Linear(dim, width)

    def forward(self, states: Tensor, tokens: Tokens) -> Tensor:
        query = self.query(self.norm(states)) * self.query.out_features**-0.5
        read = tokens.attend(query, self.key.weight, self.value.weight)
        return states + F.dropout(self.out(read), DROPOUT, self.training)


class SelfAttention(nn.Module):
    def __init__(self, width: int, dim: int, heads: int) -> None:
        super().__init__()
        self.shape = (3, heads, dim)
        self.inner = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * heads * dim, False))
        self.out = nn.Linear(heads * dim, width)

    def forward(self, states: Tensor) -> Tensor:
        query, key, value = self.inner(states).unflatten(-1, self.shape).permute(2, 0, 3, 1, 4)
        weights = (query @ key.mT * self.shape[2] ** -0.5).softmax(dim=-1)
        read = (weights @ value).transpose(1, 2).flatten(2)
        return states + F.dropout(self.out(read), DROPOUT, self.training)


class Layer(nn.Module):
    def __init__(self, before: int, width: int, dim: int, blocks: int, token_width: int) -> None:
        super().__init__()
        self.resize = nn.Identity() if before == width else nn.Linear(before, width)
        self.cross = CrossAttention(width, dim, token_width)
        self.feed_forward = FeedForward(width)
        pairs = [(SelfAttention(width, dim, blocks), FeedForward(width)) for _ in range(blocks)]
        self.blocks = nn.Sequential(*(part for pair in pairs for part in pair))

    def forward(self, states: Tensor, tokens: Tokens) -> Tensor:
        mixed: Tensor = self.blocks(self.feed_forward(self.cross(self.resize(states), tokens)))
        return mixed


class Fuse(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.frames = self.frames_at(stride)
        widths = [width for width, _, _ in LAYERS]
        self.latents = nn.Parameter(torch.randn(32, widths[0]))
        self.layers = nn.ModuleList(
            Layer(before, *layer, 3 * self.frames + POSITION_WIDTH)
            for before, layer in zip([widths[0], *widths], LAYERS, strict=False)
        )
        self.head = nn.Linear(widths[-1], 2)

    @staticmethod
    def frames_at(stride: int) -> int:
        return FULL_RATE_FRAMES // stride

    def forward(self, faces: Tensor, slots: Tensor) -> Tensor:
        """Return logits (n, 2) of `neutral` and `stress`.

        `faces` is uint8 (n, k, size, size, 3), and `slots` (n, frames) says which is seen when.
        """
        return self.classify(FoldedTokens(channels(faces), slots, SIDE_PX), faces.shape[0])

    def classify(self, tokens: Tokens, count: int) -> Tensor:
        states = self.latents.mean(dim=0).expand(count, SEGMENTS, -1)
        for layer in self.layers:
            states = layer(states, tokens)
        logits: Tensor = self.head(states.mean(dim=1))
        return logits


class _Probabilities(nn.Module):
    def __init__(self, network: Fuse) -> None:
        super().__init__()
        self.network = network

    def forward(self, faces: Tensor, slots: Tensor) -> Tensor:
        return torch.softmax(self.network(faces, slots), dim=1)


def card_fields(stride: int, meaning: str) -> dict[str, object]:
    """`meaning` says what the labels mean for these weights."""
    return {
        "description": f"FUSE (Gkikas et al., arXiv:2608.10442) at stride {stride}. {meaning}",
        "input": "uint8 RGB (1, k, 48, 48, 3), from stresslens.faces.alignment.aligned_colour and "
        "read as enlarged to 224 px; and which of the k is seen in each frame.",
        "labels": LABELS,
    }


def write_graph(network: Fuse, faces: Tensor, folder: Path) -> None:
    """`faces` (k, size, size, 3) is an example, and fixes the size that the graph takes."""
    slots = torch.arange(network.frames) * len(faces) // network.frames
    # Only the mean of the latents is ever used, and the graph holds only that.
    latents = network.latents.mean(dim=0).expand(1, SEGMENTS, -1)
    write_checked_graph(
        _Probabilities(network),
        folder / "model.onnx",
        (faces[None], {1: "faces"}),
        (slots[None], {}),
        max_error=MAX_ERROR,
        bits=8,
        weights=network.state_dict() | {"latents": latents},
    )


def shipped_network(stride: int) -> Fuse:
    """Return the shipped weights, adapted to `stride`."""
    network, graph = Fuse(SHIPPED_STRIDE), ModelFolder.find("fuse").file_path("model.onnx")
    weights = read_weights(graph)
    weights["latents"] = weights["latents"][0, 0].expand_as(network.latents)
    network.load_state_dict(weights, strict=False)
    faces = torch.randint(256, (1, 1, DETAIL_PX, DETAIL_PX, 3), dtype=torch.uint8)
    slots = torch.zeros(1, network.frames, dtype=torch.long)
    check_graph(_Probabilities(network), graph, faces, slots, max_error=MAX_ERROR)

    adapted, weights = Fuse(stride), network.state_dict()
    for name in weights:
        if name.endswith(("cross.key.weight", "cross.value.weight")):
            weights[name] = _resampled(weights[name], adapted.frames)
    adapted.load_state_dict(weights)
    return adapted


def _resampled(weights: Tensor, frames: int) -> Tensor:
    """Share out the weights of each stretch of time among its new frames."""
    by_frame = torch.unflatten(weights[:, :-POSITION_WIDTH], 1, (-1, 3)).mT
    shared = F.adaptive_avg_pool1d(by_frame, frames) * by_frame.shape[2] / frames
    return torch.cat([shared.mT.flatten(1), weights[:, -POSITION_WIDTH:]], dim=1)
