"""FUSE's ONNX graph and card, and the shipped graph as a network that can be trained further."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stresslens.faces.alignment import DETAIL_PX
from stresslens_exporters.fuse.network import Fuse
from stresslens_exporters.fuse.tokens import POSITION_WIDTH, SEGMENTS
from stresslens_exporters.graphs import check_graph, write_checked_graph
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.weights import read_weights
from stresslens_models.folder import ModelFolder
from stresslens_models.fuse import LABELS

# The largest error allowed in a probability, with the weights stored in 8 bits.
MAX_ERROR = 0.05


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
    network, graph = Fuse(SHIPPED_STRIDE), ModelFolder.find("fuse").graph("model.onnx")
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
