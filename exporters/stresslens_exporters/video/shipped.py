"""The shipped FUSE and STG-TCN, as networks that can be trained further."""

import torch
from torch import Tensor
from torch.nn import functional as F

from stresslens.faces.alignment import DETAIL_PX
from stresslens_exporters.own.plan import SHIPPED_STRIDE
from stresslens_exporters.video.fuse import Fuse
from stresslens_exporters.video.stg_tcn import NODES, StgTcn
from stresslens_exporters.video.tokens import POSITION_WIDTH
from stresslens_exporters.weights import expect_same, restore
from stresslens_models.folder import ModelFolder
from stresslens_models.runtime import Session
from stresslens_models.stg_tcn import StgTcnModel


def shipped_fuse(stride: int) -> Fuse:
    network, graph = Fuse(SHIPPED_STRIDE).eval(), ModelFolder.find("fuse").graph("model.onnx")
    # Only the mean of the latents is ever used, and the graph holds only that.
    shape = 1, 4, network.latents.shape[1]
    (states,) = (each for each in restore(network, graph).values() if each.shape == shape)
    network.latents.data[:] = states[0, 0]
    faces = torch.randint(256, (1, 1, DETAIL_PX, DETAIL_PX, 3), dtype=torch.uint8)
    slots = torch.zeros(1, network.frames, dtype=torch.long)
    served = Session(graph)(faces.numpy(), slots.numpy())[0]
    expect_same(lambda: network(faces, slots).softmax(dim=1), served, within=0.05)

    other = Fuse(stride)
    other.load_state_dict(
        {
            name: _stretched(value, other.frames) if name.endswith(_OVER_TOKENS) else value
            for name, value in network.state_dict().items()
        }
    )
    return other


_OVER_TOKENS = ("cross.key.weight", "cross.value.weight")


def _stretched(weights: Tensor, frames: int) -> Tensor:
    """The weights of each stretch of time are shared out among its new frames."""
    by_frame = torch.unflatten(weights[:, :-POSITION_WIDTH], 1, (-1, 3)).mT
    shared = F.adaptive_avg_pool1d(by_frame, frames) * by_frame.shape[2] / frames
    return torch.cat([shared.mT.flatten(1), weights[:, -POSITION_WIDTH:]], dim=1)


def shipped_stg_tcn() -> StgTcn:
    folder = ModelFolder.find("stg_tcn")
    width = Session(folder.graph("steps.onnx")).input_shapes[0][-1]
    network, model = StgTcn(width).eval(), StgTcnModel(folder)
    restore(network, folder.graph("steps.onnx"))
    restore(network.dense, folder.graph("window.onnx"))
    inputs = torch.rand(3, width), 0.1 * torch.rand(3, NODES, 2), torch.arange(3)
    embeddings, points, slots = (each.numpy() for each in inputs)
    served = model.judge(model.step(embeddings, points, slots, model.no_past)[0].mean(axis=0))
    expect_same(lambda: network(*(each[None] for each in inputs)).softmax(dim=1), served)
    return network
