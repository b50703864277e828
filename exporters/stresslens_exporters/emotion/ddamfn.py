"""DDAMFN (Zhang et al. 2023), from its description: the widths and depths are ours.

A MobileFaceNet with depthwise kernels of mixed sizes, then heads that attend along rows and along
columns. Its methods are named as timm's are.
"""

import torch
from torch import Tensor, nn

KERNELS = (3, 5, 7, 9)
# Each stage halves the feature map. These are its width and its number of residual blocks.
STAGES = ((64, 4), (128, 6), (128, 2))
WIDTH = 512
HEADS = 2


def _pointwise(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after))


class MixedBottleneck(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        part = 2 * after // len(KERNELS)
        self.residual = stride == 1
        self.expand = nn.Sequential(_pointwise(before, 2 * after), nn.PReLU(2 * after))
        self.mixed = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(part, part, size, stride, size // 2, groups=part, bias=False),
                nn.BatchNorm2d(part),
            )
            for size in KERNELS
        )
        self.project = nn.Sequential(nn.PReLU(2 * after), _pointwise(2 * after, after))

    def forward(self, x: Tensor) -> Tensor:
        parts = zip(self.mixed, self.expand(x).chunk(len(KERNELS), dim=1), strict=True)
        y: Tensor = self.project(torch.cat([conv(part) for conv, part in parts], dim=1))
        return x + y if self.residual else y


class DualDirection(nn.Module):
    """The attention map is the product of learned sums along each row and each column."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.rows = nn.Conv2d(WIDTH, WIDTH, (1, side), groups=WIDTH)
        self.columns = nn.Conv2d(WIDTH, WIDTH, (side, 1), groups=WIDTH)
        self.squeeze = nn.Sequential(_pointwise(WIDTH, WIDTH // 16), nn.Hardswish())
        self.by_row, self.by_column = (nn.Conv2d(WIDTH // 16, WIDTH, 1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        both = self.squeeze(torch.cat([self.rows(x), self.columns(x).mT], dim=2))
        rows, columns = both.chunk(2, dim=2)
        return torch.sigmoid(self.by_row(rows)) * torch.sigmoid(self.by_column(columns.mT))


class Ddamfn(nn.Module):
    def __init__(self, size_px: int, classes: int) -> None:
        super().__init__()
        side, width = size_px // 2 ** (1 + len(STAGES)), STAGES[0][0]
        stem = nn.Conv2d(1, width, 3, 2, 1, bias=False)
        self.body = nn.Sequential(stem, nn.BatchNorm2d(width), nn.PReLU(width))
        for after, blocks in STAGES:
            self.body.append(MixedBottleneck(width, width := after, stride=2))
            self.body.extend(MixedBottleneck(width, width, stride=1) for _ in range(blocks))
        self.body.extend([_pointwise(width, WIDTH), nn.PReLU(WIDTH)])
        self.heads = nn.ModuleList(DualDirection(side) for _ in range(HEADS))
        pool = nn.Conv2d(WIDTH, WIDTH, side, groups=WIDTH, bias=False)
        self.pool = nn.Sequential(pool, nn.BatchNorm2d(WIDTH), nn.Flatten())
        self.classifier = nn.Linear(WIDTH, classes)

    def forward_features(self, faces: Tensor) -> Tensor:
        features: Tensor = self.body(faces)
        return features * torch.stack([head(features) for head in self.heads]).amax(dim=0)

    def forward_head(self, features: Tensor, *, pre_logits: bool) -> Tensor:
        embeddings: Tensor = self.pool(features)
        return embeddings if pre_logits else self.classifier(embeddings)

    def get_classifier(self) -> nn.Linear:
        return self.classifier
