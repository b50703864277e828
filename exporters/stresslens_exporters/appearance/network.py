"""The first blocks of DINOv2, pooled along each row of patches and then whitened."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

from stresslens_models.appearance import SIZE_PX

ENCODER = "facebook/dinov2-small"
# Of 6, 8, 10 and all 12 blocks, 8 matched the people in the development clips best.
BLOCKS = 8
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The head is enlarged to this, which makes 8 by 8 patches.
ENCODER_PX = 112
# Every head is relit until the middle of its face has this colour.
SKIN = (0.69, 0.53, 0.47)
CLASS_TOKEN_WEIGHT = 0.7
# This share of the mean variance is added to every direction, as few people are fitted on.
SHRINKAGE = 0.1


class AppearanceNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        encoder = AutoModel.from_pretrained(ENCODER, attn_implementation="eager").eval()
        self.patch_px, width = encoder.config.patch_size, encoder.config.hidden_size
        self.blocks = encoder.encoder.layer[:BLOCKS]
        # The patch convolution becomes a matrix product, which ONNX Runtime runs well in int8.
        self.patches = nn.Linear(3 * self.patch_px**2, width, bias=False)
        self.patches.weight.data = encoder.embeddings.patch_embeddings.projection.weight.flatten(1)
        # A blank picture leaves only the class token, the bias and the resized positions.
        self.positions = nn.Buffer(
            encoder.embeddings(torch.zeros(1, 3, ENCODER_PX, ENCODER_PX)).detach()
        )
        self.pooling = nn.Buffer(_row_pooling(ENCODER_PX // self.patch_px))
        self.mean = nn.Buffer(torch.zeros(len(self.pooling), width))
        self.whitening = nn.Buffer(torch.eye(width))
        self.requires_grad_(False)

    def rows(self, heads: Tensor) -> Tensor:
        """Return features (n, rows + 1, width) for uint8 RGB heads (n, 56, 56, 3)."""
        middle = slice(SIZE_PX // 4, 3 * SIZE_PX // 4)
        skin = heads[:, middle, middle].float().mean(dim=(1, 2), keepdim=True)
        relit = (heads * torch.tensor(SKIN) / (skin + 1)).clamp(max=1)
        pixels = (relit - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
        pixels = F.interpolate(pixels.permute(0, 3, 1, 2), ENCODER_PX, mode="bilinear")
        side = ENCODER_PX // self.patch_px
        grid = pixels.reshape(-1, 3, side, self.patch_px, side, self.patch_px)
        patches = grid.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
        tokens = F.pad(self.patches(patches), (0, 0, 1, 0)) + self.positions
        for block in self.blocks:
            tokens = block(tokens)
        return self.pooling @ F.layer_norm(tokens, tokens.shape[-1:])

    def fit(self, people: list[Tensor]) -> None:
        """Learn to discount the directions in which one person's `rows` vary."""
        self.mean.copy_(torch.cat(people).mean(0))
        within = torch.cat([rows - rows.mean(0) for rows in people]).flatten(0, 1)
        variances, directions = torch.linalg.eigh(torch.cov(within.T))
        self.whitening.copy_(directions / (variances + SHRINKAGE * variances.mean()).sqrt())

    def forward(self, heads: Tensor) -> Tensor:
        return F.normalize(((self.rows(heads) - self.mean) @ self.whitening).flatten(1))


def _row_pooling(side: int) -> Tensor:
    """Return weights (side + 1, side * side + 1) that keep the class token and sum each row.

    A turning head slides its features along the rows, so their sums change little. The middle of
    the picture counts most.
    """
    taper = np.hanning(side + 4)[2:-2]
    weights = np.pad(np.kron(np.diag(taper), taper), (1, 0))
    weights[0, 0] = CLASS_TOKEN_WEIGHT
    return torch.from_numpy(weights).float()
