"""However a picture is stored, the same picture comes out."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from stresslens.media.picture import scaling
from tests.media import astronaut, decode, difference, shown, write_photo, write_video


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_display_matrix_is_applied(tmp_path, degrees, mirrored):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    _, (frame,) = decode(write_video(tmp_path / "a.mp4", [astronaut()], prepare=prepare))
    expected = np.rot90(astronaut(), degrees // 90)
    assert difference(shown(frame), expected[:, ::-1] if mirrored else expected) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_as_its_exif_says(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(astronaut()).save(path := tmp_path / f"a.{suffix}", exif=exif, quality=95)
    recording, (frame,) = decode(path)
    with Image.open(path) as photo:
        assert difference(shown(frame), np.asarray(ImageOps.exif_transpose(photo))) < 3
    assert recording.duration_s == 0


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *(("L", "jpg"), ("CMYK", "jpg"), ("RGB", "bmp"), ("RGB", "tiff")),
        *(("L", "png"), ("P", "png"), ("RGB", "png"), ("RGBA", "png"), ("P", "gif")),
    ],
)
def test_each_kind_of_photo_keeps_its_colours(tmp_path, mode, suffix):
    photo = Image.fromarray(astronaut()[:239, :319]).convert(mode)
    photo.save(path := tmp_path / f"a.{suffix}", quality=95)
    _, (frame,) = decode(path)
    assert difference(shown(frame), np.asarray(photo.convert("RGB"))) < 3


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", [1, 6, 9])
@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [("libx264", "yuv420p"), ("libx264", "yuv444p"), ("libx265", "yuv420p10le")],
)
def test_range_matrix_and_depth_do_not_change_the_picture(
    tmp_path, codec, pix_fmt, matrix, full_range
):
    def prepare(stream):
        stream.codec_context.colorspace = matrix
        stream.codec_context.color_range = 2 if full_range else 1

    image = np.full((64, 64, 3), (220, 60, 30), np.uint8)
    path = write_video(tmp_path / "a.mp4", [image], codec=codec, pix_fmt=pix_fmt, prepare=prepare)
    assert difference(shown(decode(path)[1][0]), image) < 2


# ITU-R BT.2408, table 1: an 18% grey card is at 38% of a PQ or an HLG signal.
@pytest.mark.parametrize(("transfer", "signal"), [(16, 0.38), (18, 0.38), (1, 0.43)])
def test_a_grey_card_in_hdr_looks_as_it_does_in_sdr(tmp_path, transfer, signal):
    def prepare(stream):
        stream.codec_context.color_trc = transfer

    image = np.full((64, 64, 3), round(255 * signal), np.uint8)
    path = write_video(
        tmp_path / "a.mp4", [image], codec="libx265", pix_fmt="yuv420p10le", prepare=prepare
    )
    _, (frame,) = decode(path)
    assert shown(frame).mean() == pytest.approx(110, abs=3)
    assert frame.picture.grey(scaling(1, 1), (64, 64)).mean() == pytest.approx(110, abs=3)


def test_non_square_pixels_are_stretched(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    squashed = cv2.resize(astronaut(), (160, 240), interpolation=cv2.INTER_AREA)
    _, (frame,) = decode(write_video(tmp_path / "a.mp4", [squashed], prepare=prepare))
    assert difference(shown(frame), astronaut()) < 6


def test_a_change_of_size_mid_stream_keeps_the_first_coordinates(tmp_path):
    small = write_video(tmp_path / "a.ts", [astronaut()] * 10)
    large = write_video(tmp_path / "b.ts", [cv2.resize(astronaut(), (640, 480))] * 10)
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    _, frames = decode(tmp_path / "both.ts")
    assert frames[-1].picture.planes[0].shape == (480, 640)
    assert difference(shown(frames[-1]), astronaut()) < 5


def test_a_second_image_appended_to_a_photo_is_ignored(tmp_path):
    photo = write_photo(tmp_path / "a.jpg", astronaut())
    photo.write_bytes(
        photo.read_bytes() + write_photo(tmp_path / "b.jpg", astronaut()[:40]).read_bytes()
    )
    assert [frame.picture.size for frame in decode(photo, fps=120)[1]] == [(320, 240)]
