"""From a trained network to an int8 graph."""

from pathlib import Path

import torch

from stresslens_exporters.text.network import TextNet
from stresslens_exporters.torch_export import to_int8_onnx
from stresslens_models.text import Tokens


def export(network: TextNet, sample: Tokens, graph: Path) -> None:
    # PyTorch's fused attention exports with guards for masked rows, which a lone text never has.
    network.encoder.set_attn_implementation("eager")
    to_int8_onnx(network, graph, (torch.from_numpy(sample[None]), {1: "length"}))
