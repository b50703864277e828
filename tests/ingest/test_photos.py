"""Photos, animated images and raw MJPEG, as files and as a stream's frames."""

import io
import random
import subprocess
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from stresslens.errors import BadFrame, NotAVideo, StressLensError, TooLong, TooManyPixels
from stresslens.media import photo_file
from stresslens.media.photo import FrameDecoder
from stresslens.media.picture import scaling
from tests.hostile.test_mutations import damaged
from tests.media import ROOT, astronaut, decode, difference, encoded, ffmpeg, shown

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# The same, with its red and blue primaries exchanged.
BGR = SRGB.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def saved(image, kind, **options):
    image = Image.fromarray(np.ascontiguousarray(image)) if isinstance(image, np.ndarray) else image
    file = io.BytesIO()
    if kind == "HEIF":
        image.info |= {"icc_profile": options.pop("icc_profile", None)}
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "file").write_bytes(data)
        return decode(tmp_path / "file", **options)

    return read


@pytest.fixture
def photo(read):
    def photo(data):
        recording, (frame,) = read(data, fps=120)
        assert (recording.duration_s, recording.damaged) == (0, False)
        return frame

    return photo


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_a_colour_profile_is_applied(photo, kind):
    frame = photo(
        saved(astronaut()[..., ::-1], kind, icc_profile=BGR, quality=95 if kind != "TIFF" else None)
    )
    assert difference(shown(frame), astronaut()) < 4
    grey = frame.picture.grey(scaling(1, 1), frame.picture.size)
    assert difference(grey, cv2.cvtColor(astronaut(), cv2.COLOR_RGB2GRAY)) < 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "extra",
    [
        *({"icc_profile": each} for each in (SRGB, SRGB[:200], b"not a profile")),
        *({"exif": b"Exif\0\0" + each} for each in (b"junk", b"II*\0\x08\0\0\0\xff\xff\x12\x01")),
    ],
    ids=range(5),
)
def test_srgb_or_broken_metadata_changes_nothing_in_a_file_or_a_stream(photo, kind, extra):
    data, plain = saved(astronaut(), kind, **extra), shown(photo(saved(astronaut(), kind)))
    assert np.array_equal(shown(photo(data)), plain)
    assert np.array_equal(FrameDecoder().decode(data).rgb(scaling(1, 1), (320, 240)), plain)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("HEIF", {"tile_size": 128, "quality": 90}),
        ("AVIF", {"quality": 95, "tile_rows": 1, "tile_cols": 1}),
        ("TIFF", {"compression": "jpeg", "quality": 95}),
        ("TIFF", {"compression": "tiff_lzw"}),
        *(("JPEG", {"quality": 95, key: True}) for key in ("progressive", "keep_rgb")),
        *(("JPEG", {"quality": 95, "subsampling": each}) for each in range(3)),
    ],
)
def test_each_way_of_storing_a_photo_gives_the_picture(photo, kind, options):
    data = saved(astronaut(), kind, **options)
    assert (b"grid" in data) == (kind == "HEIF")
    assert difference(shown(photo(data)), astronaut()) < 3


@pytest.mark.parametrize("kind", ["TIFF", "AVIF", "HEIF"])
def test_a_turned_photo_is_turned_once(photo, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(np.rot90(astronaut()), kind, exif=exif.tobytes())
    assert difference(shown(photo(data)), astronaut()) < 6


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_are_scaled_and_not_clipped(photo, suffix, grey):
    image = astronaut()[..., [1, 1, 1]] if grey else astronaut()
    deep = image.astype(np.uint16) * 257
    data = cv2.imencode(suffix, deep[..., 0] if grey else deep[..., ::-1])[1].tobytes()
    assert difference(shown(photo(data)), image) < 1


def test_a_grey_card_in_an_hdr_photo_looks_as_it_does_in_video(photo):
    card = np.full((64, 64, 3), round(255 * 0.38), np.uint8)
    data = saved(card, "HEIF", transfer_characteristics=16)
    assert shown(photo(data)).mean() == pytest.approx(110, abs=3)


def test_what_is_transparent_shows_white(photo):
    image = np.dstack([astronaut(), np.full((240, 320), 255, np.uint8)])
    image[:100, :, 3] = 0
    found = shown(photo(saved(image, "PNG")))
    assert found[:100].min() == 255
    assert difference(found[100:], astronaut()[100:]) < 1


def test_a_photo_with_other_images_or_a_clip_stays_one_photo(photo, clip):
    image, depth = Image.fromarray(astronaut()), saved(astronaut()[..., 0], "JPEG")
    jpeg = saved(image, "JPEG")
    for data in (
        *(
            saved(image.copy(), kind, save_all=True, append_images=[image.rotate(180)] * 3)
            for kind in ("MPO", "TIFF")
        ),
        *(jpeg + extra for extra in (jpeg, depth * 2, clip.read_bytes())),
    ):
        assert difference(shown(photo(data)), astronaut()) < 5


@pytest.mark.parametrize("kind", ["WEBP", "PNG", "GIF", "AVIF"])
def test_an_animation_gives_its_frames_at_their_times(read, kind):
    first, *rest = (Image.new("RGB", (64, 48), (level,) * 3) for level in (40, 100, 160, 220))
    data = saved(first, kind, save_all=True, append_images=rest, duration=[200, 50, 750, 3000])
    recording, frames = read(data)
    assert [frame.t_s for frame in frames] == pytest.approx([0, 0.2, 0.25, 1])
    assert [shown(frame).mean() for frame in frames] == pytest.approx([40, 100, 160, 220], abs=3)
    assert (recording.duration_s, recording.damaged) == (pytest.approx(4), False)
    with pytest.raises(TooLong):
        read(data, max_duration_s=2)


@pytest.mark.parametrize(
    "before",
    [b"", b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"],
    ids=["raw", "multipart"],
)
def test_mjpeg_gives_all_its_frames(read, before):
    thumbnail = b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0" + encoded(astronaut()[:16, :16])
    images = [
        saved(Image.new("RGB", (64, 48), (5 * n,) * 3), "JPEG", exif=thumbnail) for n in range(50)
    ]
    data = b"".join(before % len(each) + each + b"\r\n" if before else each for each in images)
    recording, frames = read(data + before[:9], fps=25)
    assert [shown(frame).mean() for frame in frames] == pytest.approx(range(0, 250, 5), abs=2)
    assert (recording.duration_s, recording.damaged) == (pytest.approx(2), False)


def test_a_cut_off_jpeg_gives_what_decodes_and_says_so(read):
    data = encoded(astronaut())
    recording, (frame,) = read(data[: len(data) * 3 // 4])
    assert recording.damaged
    assert difference(shown(frame)[:120], astronaut()[:120]) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF"])
def test_too_many_pixels_are_refused_before_decoding(read, monkeypatch, kind):
    monkeypatch.setattr(photo_file, "MAX_PHOTO_PIXELS", 320 * 240 - 1)
    monkeypatch.setattr(photo_file, "decode_image", None)
    with pytest.raises(TooManyPixels):
        read(saved(astronaut(), kind))


@pytest.mark.parametrize("kind", ["PPM", "TGA", "ICO", "JPEG2000", "EPS"])
def test_other_formats_that_pillow_knows_are_refused(read, kind):
    with pytest.raises(NotAVideo):
        read(saved(astronaut(), kind))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF"])
def test_damage_gives_a_picture_or_a_named_error(read, kind):
    whole, failures = saved(astronaut()[:64, :64], kind, icc_profile=BGR), 0
    for seed in range(100):
        data = damaged(whole, random.Random(seed))
        try:
            assert shown(read(data)[1][0]).ndim == 3
        except StressLensError:
            failures += 1
        try:
            assert FrameDecoder().decode(data).rgb(scaling(1, 1), (8, 8)).shape == (8, 8, 3)
        except (BadFrame, TooManyPixels):
            failures += 1
    assert 0 < failures < 200


def test_a_frame_of_endless_scans_is_refused():
    data = saved(astronaut(), "JPEG", progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(BadFrame, match="scans"):
        FrameDecoder().decode(data[:-2] + last_scan * 100 + data[-2:])


@pytest.mark.parametrize(("kind", "suffix"), [("PNG", "mov"), ("PNG", "mkv"), ("JPEG", "avi")])
def test_a_video_whose_frames_carry_a_colour_profile_does_not_crash(tmp_path, kind, suffix):
    for index in range(5):
        (tmp_path / f"{index}.{kind}").write_bytes(saved(astronaut(), kind, icc_profile=SRGB))
    path = ffmpeg(
        "-framerate", 10, "-i", tmp_path / f"%d.{kind}", "-c", "copy", tmp_path / f"a.{suffix}"
    )
    assert [difference(shown(frame), astronaut()) < 5 for frame in decode(path)[1]] == [True] * 5


def test_a_video_does_not_load_pillow(clip):
    program = (
        "import sys, pathlib, stresslens.pipeline, stresslens.media.recording as d;"
        "list(d.Recording(pathlib.Path(sys.argv[1]), 10, 60).frames());"
        "print('PIL' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, clip], cwd=ROOT) == b"False\n"
