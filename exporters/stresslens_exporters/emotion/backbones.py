"""The networks that the emotion model can be built on: ours, and the six of the paper."""

from dataclasses import dataclass
from typing import Literal

Name = Literal["efficientnet-lite0", "resnet50", "ddamfn", "vit", "beit", "convnext", "swin"]


@dataclass(frozen=True)
class Backbone:
    title: str
    # Its ImageNet weights in timm, all of which are under Apache-2.0. DDAMFN has none.
    weights: str | None
    size_px: int
    learning_rate: float
    # A transformer's tables of positions are made for one size.
    sized: bool = False


SHIPPED: Name = "efficientnet-lite0"
# A crop holds 48 px of detail, so larger inputs only give a network more places to look at.
BACKBONES: dict[Name, Backbone] = {
    # The last feature map is 3x3 from 65 px up; past 80 px, training gets slow on a CPU.
    SHIPPED: Backbone("EfficientNet-Lite0", "efficientnet_lite0.ra_in1k", 80, 1.5e-3),
    "resnet50": Backbone("ResNet-50", "resnet50.a1_in1k", 64, 1e-3),
    "ddamfn": Backbone("DDAMFN", None, 64, 2e-3),
    "vit": Backbone("ViT-S/16", "vit_small_patch16_224.augreg_in21k_ft_in1k", 112, 1e-4, True),
    "beit": Backbone("BEiT-B/16", "beit_base_patch16_224.in22k_ft_in22k_in1k", 112, 1e-4, True),
    "convnext": Backbone("ConvNeXt-T", "convnext_tiny.fb_in1k", 64, 3e-4),
    "swin": Backbone("Swin-T", "swin_tiny_patch4_window7_224.ms_in1k", 128, 1e-4, True),
}
