"""STG-TCN: a graph over the landmarks, a causal TCN over embeddings, and attention between them.

From "Spatiotemporal Self-Attentive Graph-TCN Framework for Enhanced Teen Stress Detection".
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

NODES = 68
NODE_WIDTH = 32
WIDTH = 128
KERNEL = 5
DILATIONS = (1, 2, 4, 8)
# How many earlier inputs each block of the TCN reads.
HISTORY_STEPS = [(KERNEL - 1) * dilation for dilation in DILATIONS]
DROPOUT = 0.2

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
