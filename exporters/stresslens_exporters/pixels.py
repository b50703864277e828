"""The standardising of pixels that several networks begin with."""

import torch
from torch import Tensor


def standardised(images: Tensor) -> Tensor:
    """Remove exposure and contrast from each uint8 plane (..., height, width)."""
    x = images.float()
    x = x - x.mean(dim=(-2, -1), keepdim=True)
    # The 4 keeps a flat crop's noise from being blown up.
    return x / torch.sqrt(x.square().mean(dim=(-2, -1), keepdim=True) + 4)
