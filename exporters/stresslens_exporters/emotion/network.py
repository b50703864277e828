"""A backbone on a standardised grey face."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from stresslens_exporters.emotion.backbones import BACKBONES, SHIPPED, Backbone
from stresslens_exporters.emotion.ddamfn import Ddamfn
from stresslens_exporters.own.entries import DataError
from stresslens_exporters.own.plan import Start
from stresslens_exporters.pixels import standardised
from stresslens_exporters.weights import expect_same, restore, unfold_norms
from stresslens_models.arrays import Pixels
from stresslens_models.emotion import EMOTIONS, EmotionModel
from stresslens_models.folder import ModelFolder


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
        """From uint8 faces (n, size, size): logits (n, 8), and the embedding that STG-TCN reads."""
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
    """`faces` are a few dozen of those that it will learn from."""
    try:
        network = EmotionNet(kind, pretrained=start == "scratch")
    except OSError as error:
        raise DataError(
            f"timm/{kind.weights} cannot be downloaded. --start random needs no download. {error}"
        ) from error
    if start == "shipped":
        if kind != BACKBONES[SHIPPED]:
            raise DataError(f"No {kind.title} is shipped. Use --start scratch.")
        folder = ModelFolder.find("emotion")
        restore(network, folder.graph("model.onnx"))
        unfold_norms(network, examples := torch.from_numpy(faces))
        expect_same(lambda: network(examples)[0].softmax(dim=1), EmotionModel(folder)(faces)[0])
    return network
