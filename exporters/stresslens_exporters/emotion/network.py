"""The emotion network: a backbone on a standardised grey face. Also its graph and its card."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from stresslens_exporters.emotion.backbones import BACKBONES, SHIPPED, Backbone
from stresslens_exporters.emotion.ddamfn import Ddamfn
from stresslens_exporters.graphs import check_graph, write_checked_graph
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.own.plan import Start
from stresslens_exporters.pixels import standardised
from stresslens_exporters.third_party import packaged_file
from stresslens_exporters.weights import read_weights
from stresslens_models.arrays import Pixels
from stresslens_models.emotion import EMOTIONS
from stresslens_models.folder import ModelFolder

# The largest error allowed in a probability, with the weights stored as float16.
MAX_ERROR = 0.02


class EmotionNet(nn.Module):
    def __init__(self, kind: Backbone, *, pretrained: bool) -> None:
        super().__init__()
        self.kind = kind
        sizing: dict[str, Any] = {"img_size": kind.size_px} if kind.sized else {}
        self.backbone: Any = (
            timm.create_model(
                kind.weights,
                pretrained=pretrained,
                in_chans=1,
                num_classes=len(EMOTIONS),
                drop_rate=0.2,
                drop_path_rate=0.1,
                **sizing,
            )
            if kind.weights
            else Ddamfn(kind.size_px, len(EMOTIONS))
        )
        nn.init.zeros_(self.classifier.weight)

    @property
    def classifier(self) -> nn.Linear:
        layer: nn.Linear = self.backbone.get_classifier()
        return layer

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits (n, 8) and the embeddings for STG-TCN, of uint8 faces (n, size, size)."""
        features = self.backbone.forward_features(standardised(faces.unsqueeze(1)))
        embeddings = self.backbone.forward_head(features, pre_logits=True)
        return self.classifier(embeddings).float(), embeddings


class ServedEmotionNet(nn.Module):
    def __init__(self, network: EmotionNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        logits, embeddings = self.network(faces)
        return logits.softmax(dim=1), embeddings


def starting_network(kind: Backbone, start: Start, faces: Pixels) -> EmotionNet:
    """Return the network to train. `faces` are a few dozen like those that it will learn from."""
    try:
        network = EmotionNet(kind, pretrained=start == "scratch")
    except OSError as error:
        raise DataError(
            f"timm/{kind.weights} cannot be downloaded. --start random needs no download. {error}"
        ) from error
    if start == "shipped":
        if kind != BACKBONES[SHIPPED]:
            raise DataError(f"No {kind.title} is shipped. Use --start scratch.")
        graph, examples = (
            ModelFolder.find("emotion").file_path("model.onnx"),
            torch.from_numpy(faces),
        )
        network.load_state_dict(read_weights(graph), strict=False)
        _unfold_norms(network, examples)
        check_graph(ServedEmotionNet(network), graph, examples, max_error=0.01)
    return network


def folded_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return the weights as a graph holds them, with each batch norm folded into its convolution.

    Of a batch norm, only the bias is left.
    """
    weights = {name: value.detach() for name, value in network.named_parameters()}
    layers = [(name, part) for name, part in network.named_modules() if [*part.parameters(False)]]
    for (conv_name, conv), (norm_name, norm) in pairwise(layers):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            folded = nn.utils.fuse_conv_bn_eval(conv.eval(), norm.eval())
            assert folded.bias is not None
            weights |= {f"{conv_name}.weight": folded.weight, f"{norm_name}.bias": folded.bias}
            del weights[f"{norm_name}.weight"]
    return weights


@torch.no_grad()
def _unfold_norms(network: nn.Module, examples: Tensor) -> None:
    """Give each folded batch norm the statistics of `examples`, so that it only adds its bias.

    Otherwise the first training step would normalise what the folded weights already had.
    """

    def set_statistics(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3), correction=0)
        assert isinstance(norm, nn.BatchNorm2d)
        state = {"running_mean": mean, "running_var": variance, "bias": norm.bias + mean}
        norm.load_state_dict(state | {"weight": (variance + norm.eps).sqrt()}, strict=False)

    norms = [part for part in network.modules() if isinstance(part, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(set_statistics) for norm in norms]
    network.eval()(examples)
    for hook in hooks:
        hook.remove()


def card_fields(kind: Backbone) -> dict[str, Any]:
    return {
        "description": f"{kind.title}: the share of people who would name each of eight "
        "expressions in a face. It reads how a face looks, not what someone feels.",
        "input": f"uint8 grey (n, {kind.size_px}, {kind.size_px}), from "
        "stresslens.faces.alignment.aligned_face.",
        "labels": EMOTIONS,
    }


def write_graph(network: EmotionNet, faces: Pixels, folder: Path, *, public_weights: bool) -> None:
    """Write the graph, checked on `faces`, and the licence of any public starting weights."""
    # PyTorch's fused attention does not export with BEiT's position bias.
    for part in network.modules():
        if hasattr(part, "fused_attn"):
            vars(part)["fused_attn"] = False
    write_checked_graph(
        ServedEmotionNet(network),
        folder / "model.onnx",
        (torch.from_numpy(faces), {0: "n"}),
        max_error=MAX_ERROR,
        bits=16,
        weights=folded_weights(network),
    )
    if public_weights and (weights := network.kind.weights):
        apache = packaged_file("timm", "LICENSE").read_text(encoding="utf-8")
        notice = f"Fine-tuned from timm/{weights}, which is under this licence:\n\n"
        (folder / "LICENSE").write_text(notice + apache, encoding="utf-8")
