"""STG-TCN's ONNX graphs and card, and the shipped graphs as a network that can be trained."""

from pathlib import Path

import torch
from torch import Tensor, nn

from stresslens_exporters.graphs import check_graph, write_checked_graph
from stresslens_exporters.stg_tcn.network import HISTORY_STEPS, NODES, WIDTH, StgTcn
from stresslens_exporters.video.recordings import FPS
from stresslens_exporters.weights import read_weights
from stresslens_models.folder import ModelFolder
from stresslens_models.stg_tcn import LABELS

# The largest error allowed in an output, with the weights stored as float16.
MAX_ERROR = 0.05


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
    steps, window = map(ModelFolder.find("stg_tcn").graph, ("steps.onnx", "window.onnx"))
    weights = read_weights(steps)
    network = StgTcn(width := weights["shrink.1.weight"].shape[1])
    network.load_state_dict(weights, strict=False)
    network.dense.load_state_dict(read_weights(window), strict=False)
    frames = torch.rand(1, 3, width), 0.1 * torch.rand(1, 3, NODES, 2), torch.arange(3)[None]
    past = torch.zeros(1, sum(HISTORY_STEPS), WIDTH)
    check_graph(_Steps(network), steps, *frames, past, max_error=0.01)
    check_graph(_window(network), window, torch.ones(1, WIDTH), max_error=0.01)
    return network
