"""Augmentation that imitates what webcams and an imperfect tracker do to a face."""

import math

import cv2
import numpy as np

from stresslens.faces.alignment import RotatedSquare, aligned_face
from stresslens.media.picture import Picture
from stresslens_models.arrays import Pixels


def augmented_face(
    image: Pixels, square: RotatedSquare, size_px: int, rng: np.random.Generator
) -> Pixels:
    moved = RotatedSquare(
        square.x + rng.normal(0, 0.03) * square.side,
        square.y + rng.normal(0, 0.03) * square.side,
        square.side * rng.uniform(0.88, 1.1),
        square.angle_rad + math.radians(rng.uniform(-10, 10)),
    )
    face = aligned_face(Picture.of(through_a_webcam(image, rng)), moved, size_px)
    if rng.random() < 0.25:
        _cover_a_patch(face, rng)
    return face[:, ::-1] if rng.random() < 0.5 else face


def through_a_webcam(image: Pixels, rng: np.random.Generator) -> Pixels:
    light = (image / 255) ** math.exp(rng.uniform(-0.4, 0.4))
    if rng.random() < 0.3:  # a lamp to one side
        ramp = np.linspace(-1, 1, len(image))
        light *= 0.7 + rng.uniform(-0.3, 0.3) * ramp + rng.uniform(-0.2, 0.2) * ramp[:, None]
    if rng.random() < 0.2:  # a dim room
        light *= rng.uniform(0.25, 0.7)
    if rng.random() < 0.25:  # soft focus, or a distant face
        light = np.asarray(cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.0)), np.float64)
    elif rng.random() < 0.2:  # in-camera sharpening
        light += rng.uniform(0.3, 1.2) * (light - cv2.GaussianBlur(light, (0, 0), 0.8))
    if rng.random() < 0.25:  # sensor noise
        light += rng.normal(0, rng.uniform(0.003, 0.02), light.shape)
    pixels: Pixels = np.clip(np.rint(light * 255), 0, 255).astype(np.uint8)
    if rng.random() < 0.2:  # compression
        _, jpeg = cv2.imencode(
            ".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))]
        )
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8)
    return pixels


def _cover_a_patch(face: Pixels, rng: np.random.Generator) -> None:
    """Paint a flat patch, which stands for a hand, a microphone or hair."""
    height, width = rng.integers(len(face) // 6, len(face) * 2 // 5, size=2)
    top, left = rng.integers(len(face) - height), rng.integers(len(face) - width)
    face[top : top + height, left : left + width] = rng.integers(face.min(), int(face.max()) + 1)
