"""The same head in another pose, room and camera, made from one photo."""

import cv2
import numpy as np

from stresslens_models.appearance import SIZE_PX
from stresslens_models.arrays import Floats, Pixels

# The photo's crop is this much wider than the model's input, which leaves room to move the head.
MARGIN = 1.5
WIDE_PX = round(MARGIN * SIZE_PX)
# Each pixel's place, in widths of the model's input from the middle.
Y, X = (np.mgrid[:WIDE_PX, :WIDE_PX].astype(np.float32) + 0.5 - WIDE_PX / 2) / SIZE_PX
INPUT = (slice((WIDE_PX - SIZE_PX) // 2, (WIDE_PX + SIZE_PX) // 2),) * 2


def augmented(wide: Pixels, rng: np.random.Generator) -> Pixels:
    """Return a model's input, made from a crop with `MARGIN` by random changes.

    Each change is often left out. Otherwise sharpness would pass for a part of who someone is, and
    all sharp faces would look alike.
    """
    head = wide.astype(np.float32)
    for change, chance in ((_posed, 0.7), (_behind_a_hand, 0.2), (_lit, 0.7)):
        if rng.random() < chance:
            head = change(head, rng)
    frame = (
        _through_a_camera(head, rng) if rng.random() < 0.6 else head.clip(0, 255).astype(np.uint8)
    )
    return _cut_off(frame, rng)[INPUT]


def relit(wide: Pixels, rng: np.random.Generator) -> Pixels:
    """Do as `augmented` does, but change only the light and the camera."""
    return _through_a_camera(_lit(wide.astype(np.float32), rng), rng)[INPUT]


def _posed(head: Floats, rng: np.random.Generator) -> Floats:
    """The middle of the face moves against its edge, as in a turn, and the features shift."""
    nearness = np.exp(-(X**2 + (Y / 1.3) ** 2) / 0.18) + 0.35 * np.exp(-(X**2 + Y**2) / 0.012)
    roll, zoom = rng.normal(0, 0.05), np.exp(rng.normal(0, 0.05))
    maps = []
    for place, turn in ((X - roll * Y, 0.12), (Y + roll * X, 0.08)):
        ripple = cv2.resize(rng.normal(0, 0.015, (9, 9)), X.shape, interpolation=cv2.INTER_CUBIC)
        moved = zoom * place + rng.normal(0, turn) * (0.8 - nearness) + ripple
        maps.append(np.asarray(WIDE_PX / 2 + SIZE_PX * moved, np.float32))
    posed = cv2.remap(head, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(posed, np.float32)


def _behind_a_hand(head: Floats, rng: np.random.Generator) -> Floats:
    across = (X - rng.normal(0, 0.2) + rng.normal(0, 0.5) * Y) / rng.uniform(0.12, 0.26)
    down = (Y - rng.normal(0.43, 0.1)) / rng.uniform(0.3, 0.5)
    fingers = rng.uniform(0.8, 1.15) + 0.12 * np.sin(rng.normal(0, 5) * across)
    hand = fingers[..., None] * head[X**2 + Y**2 < 0.03].mean(axis=0)
    return np.asarray(np.where((across**2 + down**2 < 1)[..., None], hand, head), np.float32)


def _lit(head: Floats, rng: np.random.Generator) -> Floats:
    side_light = np.exp(rng.normal(0, 0.4) * X + rng.normal(0, 0.25) * Y)[..., None]
    lamp = rng.uniform(0.3, 1.35) * np.exp(rng.normal(0, 0.1, 3))
    lit = 255 * (lamp * side_light * (head / 255) ** np.exp(rng.normal(0, 0.25))).clip(0, 1)
    grey = lit.mean(axis=2, keepdims=True)
    return np.asarray(grey + rng.uniform(0.5, 1.2) * (lit - grey), np.float32)


def _through_a_camera(head: Floats, rng: np.random.Generator) -> Pixels:
    size_px = int(rng.uniform(0.7, 2) * WIDE_PX)
    small = cv2.resize(head, (size_px, size_px))
    noise = rng.normal(0, rng.uniform(0, 4), (size_px, size_px, 1))
    frame = (cv2.GaussianBlur(small, (0, 0), rng.uniform(0.2, 1)) + noise).clip(0, 255)
    settings = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))]
    decoded = cv2.imdecode(cv2.imencode(".jpg", frame.astype(np.uint8), settings)[1], 1)
    assert decoded is not None
    return np.asarray(cv2.resize(decoded, X.shape, interpolation=cv2.INTER_AREA), np.uint8)


def _cut_off(head: Pixels, rng: np.random.Generator) -> Pixels:
    """Now and then the picture ends inside the head, and its edge repeats as it does in serving."""
    turns, edge = int(rng.integers(4)), int(rng.uniform(0, 0.3) * WIDE_PX)
    turned = np.rot90(head, turns)[np.maximum(np.arange(WIDE_PX), edge)]
    return np.ascontiguousarray(np.rot90(turned, -turns))
