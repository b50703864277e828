"""FUSE's tokens, one for each pixel with time folded into its channels, in two equal forms."""

import math
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from stresslens_exporters.pixels import standardised

SEGMENTS = 4
BANDS = 6
POSITION_WIDTH = 2 * (2 * BANDS + 1)
# This is small, so that a token's LayerNorm does not erase how bright its pixel is.
PIXEL_SCALE = 0.1
EPSILON = 1e-5


class Tokens(Protocol):
    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Return what each query (n, SEGMENTS, dim) reads, with key and value weights (dim, C')."""
        ...


def axis_features(side_px: int) -> Tensor:
    """Return (side_px, 13) features: sines, cosines and the position, which runs from -1 to 1."""
    position = torch.linspace(-1, 1, side_px)[:, None]
    angles = math.pi * position * torch.linspace(1, 5, BANDS)
    return torch.cat([angles.sin(), angles.cos(), position], dim=1)


def channels(frames: Tensor) -> Tensor:
    """Standardise uint8 (n, time, side, side, 3) frames, as (n, 3 * time, side, side)."""
    return PIXEL_SCALE * standardised(frames.float().permute(0, 1, 4, 2, 3)).flatten(1, 2)


class PlainTokens:
    """The published form, in which every token is built, normalised and projected."""

    def __init__(self, recording: Tensor) -> None:
        """`recording` holds the `channels` of every frame."""
        pixels = recording.permute(0, 2, 3, 1)
        count, side = pixels.shape[:2]
        across = axis_features(side).to(pixels).expand(count, side, side, -1)
        tokens = torch.cat([pixels, across.transpose(1, 2), across], dim=-1)
        tokens = F.layer_norm(tokens, tokens.shape[-1:], eps=EPSILON)
        self._tokens = tokens.view(count, SEGMENTS, -1, tokens.shape[-1])

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        keys, values = F.linear(self._tokens, key), F.linear(self._tokens, value)
        return ((query[:, :, None] @ keys.mT).softmax(dim=-1) @ values).squeeze(2)


class FoldedTokens:
    """A faster form of the same function, which never builds a token.

    With one query, q.(Wk z) = (Wk' q).z and sum(a Wv z) = Wv sum(a z). The LayerNorm's mean
    becomes a centring of those two vectors, and leaves one scale per token.

    Frame i of the recording is face `slots[i]`, enlarged to `side_px` by repeating its pixels.
    Neither kind of repeat is made: its weights are added up instead.
    """

    def __init__(self, faces: Tensor, slots: Tensor, side_px: int) -> None:
        """`faces` holds the `channels` of k distinct faces, and `slots` is (n, time)."""
        count, planes, size, _ = faces.shape
        # (n, SEGMENTS, 3k, the pixels of a segment)
        self._pixels = faces.reshape(count, planes, SEGMENTS, -1).transpose(1, 2).contiguous()
        self._shown = (slots[:, None, :, None] == torch.arange(planes // 3).to(slots)).to(faces)
        nearest = torch.arange(side_px) * size // side_px
        self._across = (nearest[:, None] == torch.arange(size)).to(faces)
        self._small = (size // SEGMENTS, size)
        self._down = self._across[: side_px // SEGMENTS, : size // SEGMENTS]
        self._x = axis_features(side_px).to(faces)
        self._y = self._x.view(SEGMENTS, side_px // SEGMENTS, -1)
        self._widths = [3 * slots.shape[1], POSITION_WIDTH // 2, POSITION_WIDTH // 2]

        width = sum(self._widths)
        average = faces.new_full((count, SEGMENTS, width), 1 / width)
        mean = self._dot(average, self._pixels, self._y, self._x)
        squares = self._dot(average, self._pixels.square(), self._y.square(), self._x.square())
        self._scale = torch.rsqrt(squares - mean.square() + EPSILON)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        logits = self._scale * self._dot(_centred(query @ key), self._pixels, self._y, self._x)
        weights = self._scale * logits.flatten(2).softmax(dim=-1).view_as(logits)
        by_pixel = (self._down.T @ weights @ self._across).flatten(2)
        by_face = torch.unflatten((self._pixels @ by_pixel[..., None]).squeeze(3), 2, (-1, 3))
        parts = (
            (self._shown @ by_face).flatten(2),
            (weights.sum(dim=3)[:, :, None] @ self._y).squeeze(2),
            weights.sum(dim=2) @ self._x,
        )
        return F.linear(_centred(torch.cat(parts, dim=-1)), value)

    def _dot(self, vector: Tensor, pixels: Tensor, y: Tensor, x: Tensor) -> Tensor:
        """Dot each segment's vector (n, SEGMENTS, C') with its tokens (rows by side of them)."""
        by_frame, by_y, by_x = torch.split(vector, self._widths, dim=-1)
        by_face = (self._shown.mT @ torch.unflatten(by_frame, 2, (-1, 3))).flatten(2)
        small = torch.unflatten((by_face[:, :, None] @ pixels).squeeze(2), 2, self._small)
        return self._down @ small @ self._across.T + y @ by_y[..., None] + by_x[:, :, None] @ x.T


def _centred(vector: Tensor) -> Tensor:
    return vector - vector.mean(dim=-1, keepdim=True)
