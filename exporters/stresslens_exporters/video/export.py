"""From the trained networks to ONNX graphs, each checked against its network."""

from pathlib import Path

import torch
from torch import Tensor, nn

from stresslens_exporters.shrink import shrink
from stresslens_exporters.torch_export import to_onnx
from stresslens_exporters.video.fuse import Fuse
from stresslens_exporters.video.stg_tcn import REACHES, WIDTH, StgTcn
from stresslens_exporters.weights import expect_same
from stresslens_models.runtime import Session

# With the weights stored in fewer bits.
MAX_ERROR = 0.05
Input = tuple[Tensor, dict[int, str]]


class _Probabilities(nn.Module):
    def __init__(self, network: Fuse) -> None:
        super().__init__()
        self.network = network

    def forward(self, faces: Tensor, slots: Tensor) -> Tensor:
        return torch.softmax(self.network(faces, slots), dim=1)


class _Steps(nn.Module):
    def __init__(self, network: StgTcn) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, embeddings: Tensor, points: Tensor, slots: Tensor, past: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.network.vectors(embeddings, points, slots, past)


def export_fuse(network: Fuse, faces: Tensor, folder: Path) -> None:
    """`faces` (k, size, size, 3) is an example, and fixes the size that the graph takes."""
    slots = torch.arange(network.frames) * len(faces) // network.frames
    inputs = (faces[None], {1: "faces"}), (slots[None], dict[int, str]())
    _export(_Probabilities(network), folder / "model.onnx", *inputs, int8=True)


def export_stg_tcn(network: StgTcn, embeddings: Tensor, points: Tensor, folder: Path) -> None:
    """The examples are of k frames: (k, width) and (k, 68, 2)."""
    _export(
        _Steps(network),
        folder / "steps.onnx",
        (embeddings[None], {1: "frames"}),
        (points[None], {1: "frames"}),
        (torch.arange(2 * len(points))[None] // 2, {1: "steps"}),
        (torch.zeros(1, sum(REACHES), WIDTH), {}),
    )
    window = nn.Sequential(network.dense, nn.Softmax(dim=1))
    _export(window, folder / "window.onnx", (torch.ones(1, WIDTH), {}))


def _export(module: nn.Module, graph: Path, *inputs: Input, int8: bool = False) -> None:
    graph.parent.mkdir(parents=True, exist_ok=True)
    to_onnx(module.eval(), graph, *inputs)
    shrink(graph, int8=int8)
    examples = [example for example, _ in inputs]
    served = Session(graph)(*(each.numpy() for each in examples))[0]
    expect_same(lambda: module(*examples)[0], served, MAX_ERROR)
