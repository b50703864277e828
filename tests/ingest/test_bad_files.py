"""Files that are damaged, or are not videos, give a named error or whatever still decodes."""

import random
import socket
import struct
import zlib

import numpy as np
import pytest

from stresslens.errors import NotAVideo, StressLensError, TooManyPixels
from tests.media import astronaut, decode, write_photo, write_sound, write_video


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hello\n",
        b"a,b\n1,2\n" * 500,
        b"%PDF-1.7\n" + bytes(999),
        random.Random(0).randbytes(99_999),
    ],
    ids=["empty", "word", "table", "pdf", "noise"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.jpg"])
def test_other_files_are_not_videos(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NotAVideo, match="not a video"):
        decode(tmp_path / name)


def test_sound_alone_is_named_as_the_cause(tmp_path):
    with pytest.raises(NotAVideo, match="only sound"):
        decode(write_sound(tmp_path / "a.m4a"))


@pytest.mark.parametrize("name", ["a.txt", "a%03d.png", "concat:a", "no suffix"])
def test_the_name_does_not_matter(tmp_path, clip, name):
    (tmp_path / name).write_bytes(clip.read_bytes())
    assert len(decode(tmp_path / name)[1]) == 10


def test_a_script_or_playlist_opens_nothing_else(tmp_path, clip, monkeypatch):
    monkeypatch.chdir(clip.parent)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        for script in (
            "ffconcat version 1.0\nfile clip.mp4\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / "a.mp4").write_text(script)
            with pytest.raises(NotAVideo):
                decode(tmp_path / "a.mp4")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def noisy_video(path, **muxing):
    frames = np.random.default_rng(0).integers(0, 255, (60, 64, 64, 3), np.uint8)
    return write_video(path, frames, **muxing)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_cut_off_file_gives_what_decodes_and_says_so(tmp_path, run, name, options):
    path = noisy_video(tmp_path / name, options=options)
    assert run(path).warnings == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    analysis = run(path)
    assert 2 < analysis.video.duration_s < 4
    assert [warning.code for warning in analysis.warnings] == ["damaged_file"]


def test_an_mp4_cut_off_before_its_index_names_that_cause(tmp_path):
    path = noisy_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(NotAVideo, match="cut off"):
        decode(path)


def test_a_header_that_claims_a_huge_picture_is_refused(tmp_path):
    png = bytearray(write_photo(tmp_path / "a.png", astronaut()).read_bytes())
    png[16:24] = struct.pack(">II", 15_000, 15_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(TooManyPixels):
        decode(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "flv"])
def test_damage_gives_frames_or_a_named_error(tmp_path, suffix):
    whole = write_video(tmp_path / f"a.{suffix}", [astronaut()[:32, :32]] * 10).read_bytes()
    rng = random.Random(0)
    decoded = 0
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 20)):
            damaged[rng.randrange(len(whole))] = rng.randrange(256)
        (tmp_path / "b").write_bytes(damaged)
        try:
            times_s = [frame.t_s for frame in decode(tmp_path / "b")[1]]
        except StressLensError:
            continue
        assert times_s[0] == 0
        assert times_s == sorted(set(times_s))
        decoded += 1
    assert decoded > 10
