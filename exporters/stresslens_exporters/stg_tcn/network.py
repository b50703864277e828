"""STG-TCN: a graph over the landmarks, a causal TCN over embeddings, and attention between them.

From "Spatiotemporal Self-Attentive Graph-TCN Framework for Enhanced Teen Stress Detection".
The network comes first. Its ONNX graphs, its card and its shipped weights follow.
"""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens_exporters.graphs import check_graph, write_checked_graph
from stresslens_exporters.video.recordings import FPS
from stresslens_exporters.weights import read_weights
from stresslens_models.folder import ModelFolder
from stresslens_models.stg_tcn import LABELS

NODES = 68
NODE_WIDTH = 32
WIDTH = 128
KERNEL = 5
DILATIONS = (1, 2, 4, 8)
# How many earlier inputs each block of the TCN reads.
HISTORY_STEPS = [(KERNEL - 1) * dilation for dilation in DILATIONS]
DROPOUT = 0.2
# The largest error allowed in an output, with the weights stored as float16.
MAX_ERROR = 0.05

# In iBUG's numbering: jaw, brows and nose; eyes and lips; and the muscles that join them.
_LINES = (range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36))
_RINGS = (range(36, 42), range(42, 48), range(48, 60), range(60, 68))
_BRIDGES = (
    *((21, 22), (21, 27), (22, 27), (19, 37), (24, 44), (17, 36), (26, 45), (39, 27), (42, 27)),
    *((37, 41), (38, 40), (43, 47), (44, 46), (0, 36), (16, 45), (30, 33), (33, 51), (31, 48)),
    *((35, 54), (48, 60), (54, 64), (51, 62), (57, 66), (62, 66), (4, 48), (12, 54), (8, 57)),
)


def adjacency() -> Tensor:
    """Return the landmarks' adjacency matrix (68, 68). Each is joined to itself."""
    paths = (*_LINES, *([*ring, ring[0]] for ring in _RINGS), *_BRIDGES)
    joined = torch.eye(NODES, dtype=torch.bool)
    for a, b in (edge for path in paths for edge in pairwise(path)):
        joined[a, b] = joined[b, a] = True
    return joined


class GraphAttention(nn.Module):
    joined: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("joined", adjacency(), persistent=False)
        # A node is how far its landmark is from its usual place, and which landmark it is.
        self.displacement = nn.BatchNorm1d(2 * NODES, affine=False)
        self.project = nn.Linear(2, NODE_WIDTH, bias=False)
        self.identity = nn.Parameter(0.5 * torch.randn(NODES, NODE_WIDTH))
        self.attention = nn.Linear(NODE_WIDTH, 2, bias=False)

    def forward(self, points: Tensor) -> Tensor:
        """Return nodes (n, 68, NODE_WIDTH) for landmarks (n, 68, 2)."""
        nodes = self.project(self.displacement(points.flatten(1)).view_as(points)) + self.identity
        own, other = self.attention(nodes).unbind(dim=-1)
        logits = F.leaky_relu(own[:, :, None] + other[:, None], 0.2)
        return F.elu(logits.masked_fill(~self.joined, -torch.inf).softmax(dim=-1) @ nodes)


class CausalBlock(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(WIDTH, WIDTH, KERNEL, dilation=dilation)
        self.finish = nn.Sequential(nn.LayerNorm(WIDTH), nn.ReLU(), nn.Dropout(DROPOUT))

    def forward(self, steps: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """`past` holds the inputs just before `steps`. Returns the outputs, and the next past."""
        joined = torch.cat([past, steps], dim=1)
        return steps + self.finish(self.conv(joined.mT).mT), joined[:, -past.shape[1] :]


class StgTcn(nn.Module):
    def __init__(self, embedding_width: int) -> None:
        super().__init__()
        self.embedding_width = embedding_width
        self.without: str | None = None  # for the paper's ablations: graph, tcn or attention
        self.graph = GraphAttention()
        # This projects the embedding. Checkpoints store its weights under this name.
        self.shrink = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(embedding_width, WIDTH))
        self.tcn = nn.ModuleList(CausalBlock(dilation) for dilation in DILATIONS)
        self.query = nn.Linear(WIDTH, NODE_WIDTH, bias=False)
        self.read = nn.Linear(NODE_WIDTH, WIDTH)
        self.dense = nn.Sequential(nn.Linear(WIDTH, 64), nn.ReLU(), nn.Linear(64, 3))

    def forward(
        self, embeddings: Tensor, points: Tensor, slots: Tensor, lengths: Tensor | None = None
    ) -> Tensor:
        """Return logits (n, 3) of `low`, `medium` and `high`. Steps past `lengths` are padding."""
        past = embeddings.new_zeros(len(embeddings), sum(HISTORY_STEPS), WIDTH)
        vectors, _ = self.vectors(embeddings, points, slots, past)
        real = torch.ones_like(slots).cumsum(dim=1) <= (
            slots.shape[1] if lengths is None else lengths[:, None]
        )
        logits: Tensor = self.dense(
            (vectors * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)
        )
        return logits

    def vectors(
        self, embeddings: Tensor, points: Tensor, slots: Tensor, past: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a vector for each step (n, steps, WIDTH), and the `past` for later steps.

        Step i shows frame `slots[i]` of the k in `embeddings` (n, k, width) and `points`
        (n, k, 68, 2), so a frame that is held for several steps is read once.
        """
        shown = torch.arange(slots.shape[0]).to(slots)[:, None], slots
        nodes = self.graph(points.flatten(0, 1)).unflatten(0, points.shape[:2])[shown]
        steps = self.shrink(embeddings)[shown]
        pasts = list(torch.split(past, HISTORY_STEPS, dim=1))
        for index, block in enumerate(self.tcn if self.without != "tcn" else ()):
            steps, pasts[index] = block(steps, pasts[index])
        if self.without == "graph":
            return steps, torch.cat(pasts, dim=1)
        # With no query, every node counts alike.
        query = self.query(steps)[:, :, None] * (
            0 if self.without == "attention" else NODE_WIDTH**-0.5
        )
        weights = (query * nodes).sum(dim=-1, keepdim=True).softmax(dim=2)
        return steps + self.read((weights * nodes).sum(dim=2)), torch.cat(pasts, dim=1)


class _Steps(nn.Module):
    def __init__(self, network: StgTcn) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, embeddings: Tensor, points: Tensor, slots: Tensor, past: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.network.vectors(embeddings, points, slots, past)


def _window(network: StgTcn) -> nn.Module:
    return nn.Sequential(network.dense, nn.Softmax(dim=1))


def card_fields(meaning: str) -> dict[str, object]:
    """`meaning` says what the labels mean for these weights."""
    return {
        "description": f"STG-TCN: graph attention over 68 landmarks, and a causal TCN. {meaning}",
        "input": "For each step: the emotion model's embedding, and the points (68, 2) from "
        "stresslens.faces.alignment.aligned_points.",
        "labels": LABELS,
        "fps": FPS,
    }


def write_graphs(network: StgTcn, embeddings: Tensor, points: Tensor, folder: Path) -> None:
    """Write a graph that gives each step a vector, and one that classifies a window's mean vector.

    `embeddings` (k, width) and `points` (k, 68, 2) are examples of k frames.
    """
    steps = (
        (embeddings[None], {1: "frames"}),
        (points[None], {1: "frames"}),
        (torch.arange(2 * len(points))[None] // 2, {1: "steps"}),
        (torch.zeros(1, sum(HISTORY_STEPS), WIDTH), dict[int, str]()),
    )
    for name, module, inputs, weights in (
        ("steps.onnx", _Steps(network), steps, network.state_dict()),
        ("window.onnx", _window(network), [(torch.ones(1, WIDTH), {})], network.dense.state_dict()),
    ):
        write_checked_graph(
            module, folder / name, *inputs, max_error=MAX_ERROR, bits=16, weights=weights
        )


def shipped_network() -> StgTcn:
    steps, window = map(ModelFolder.find("stg_tcn").file_path, ("steps.onnx", "window.onnx"))
    weights = read_weights(steps)
    network = StgTcn(width := weights["shrink.1.weight"].shape[1])
    network.load_state_dict(weights, strict=False)
    network.dense.load_state_dict(read_weights(window), strict=False)
    frames = torch.rand(1, 3, width), 0.1 * torch.rand(1, 3, NODES, 2), torch.arange(3)[None]
    past = torch.zeros(1, sum(HISTORY_STEPS), WIDTH)
    check_graph(_Steps(network), steps, *frames, past, max_error=0.01)
    check_graph(_window(network), window, torch.ones(1, WIDTH), max_error=0.01)
    return network
