"""A faster weight gradient for 5x5 depthwise convolutions on a CPU.

PyTorch has a fast kernel for 3x3 only. On EfficientNet-Lite's small feature maps, its fallback
for 5x5 takes most of a training step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return F.conv2d(x, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        batch, channels, size = len(x), len(weight), weight.shape[-1]
        grad_x, _, _ = torch.ops.aten.convolution_backward(
            *(grad, x, weight, None, [ctx.stride] * 2, [size // 2] * 2, [1, 1]),
            *(False, [0, 0], channels, [True, False, False]),
        )
        # The weight gradient is itself a depthwise convolution: of each input map by its gradient.
        per_image = F.conv2d(
            x.reshape(1, batch * channels, *x.shape[2:]),
            grad.reshape(batch * channels, 1, *grad.shape[2:]),
            padding=size // 2,
            dilation=ctx.stride,
            groups=batch * channels,
        )[..., :size, :size]
        return grad_x, per_image.reshape(batch, *weight.shape).sum(dim=0), None


class FastDepthwise(nn.Module):
    """Stands in for a bias-free, same-padded depthwise `nn.Conv2d`, under the same weight name."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.stride = conv.stride[0]

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = _Depthwise.apply(x, self.weight, self.stride)
        return output


def speed_up(network: nn.Module) -> bool:
    """Replace each 5x5 depthwise convolution, and return whether there was any."""
    for parent in list(network.modules()):
        for name, conv in parent.named_children():
            if isinstance(conv, nn.Conv2d) and conv.groups > 1 and conv.kernel_size == (5, 5):
                setattr(parent, name, FastDepthwise(conv))
    return any(isinstance(part, FastDepthwise) for part in network.modules())
