"""Files that were joined end to end play through, and the probe agrees with the decoder."""

import numpy as np
import pytest

from stresslens.media import container
from stresslens.media.probe import probe
from tests.media import decode, ffmpeg, join

H264 = "-c:v libx264 -preset veryfast"


def part(path, options=H264, *, seconds=2, rate=25, size="64x48", sound=False):
    """Write a short test pattern, to be joined to others."""
    picture = ["-f", "lavfi", "-i", f"testsrc2=s={size}:r={rate}:d={seconds}"]
    noise = ["-f", "lavfi", "-i", f"sine=d={seconds}"] * sound
    return ffmpeg(*picture, *noise, *options.split(), path)


def lasts(path, seconds, rate=25):
    """Assert that the file is undamaged and lasts this long, and return its frames."""
    recording, frames = decode(path)
    assert recording.duration_s == pytest.approx(seconds, abs=0.05)
    assert probe(path, 10, 3600) == pytest.approx(recording.duration_s - 1 / rate, abs=0.01)
    assert not recording.damaged
    return frames


@pytest.mark.parametrize("sound", [False, True])
@pytest.mark.parametrize("offset_s", [0, 4, 11, 20_000, 90_000])
@pytest.mark.parametrize(("suffix", "codec"), [("ts", H264), ("mpg", "-c:v mpeg2video -bf 2")])
def test_a_jump_of_the_clock_takes_no_time(tmp_path, suffix, codec, offset_s, sound):
    first = part(tmp_path / f"a.{suffix}", codec, sound=sound)
    second = part(tmp_path / f"b.{suffix}", f"{codec} -output_ts_offset {offset_s}", sound=sound)
    assert len(lasts(join(tmp_path / "joined", first, second, first), 6)) == 60


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("mp4", H264), ("mkv", H264), ("webm", "-c:v libvpx -g 1"), ("ts", f"{H264} -g 1")],
)
def test_a_held_frame_is_not_a_jump(tmp_path, suffix, options):
    """MPEG-TS needs its sound to show that time went on."""
    gap = r"-vf select=not(between(t\,1\,30)) -fps_mode vfr"
    path = part(tmp_path / f"a.{suffix}", f"{gap} {options}", seconds=32, sound=suffix == "ts")
    assert np.diff([frame.t_s for frame in lasts(path, 32)]).max() == pytest.approx(29, abs=0.1)


def test_a_slow_transport_stream_keeps_its_time(tmp_path):
    assert len(lasts(part(tmp_path / "a.ts", f"{H264} -g 1", seconds=20, rate=0.5), 20, 0.5)) == 10


@pytest.mark.parametrize(
    "options",
    [
        f"{H264} -mpegts_start_pid 512",
        f"{H264} -mpegts_start_pid 512 -mpegts_pmt_start_pid 300 -mpegts_service_id 7",
        f"{H264} -mpegts_start_pid 512 -vf scale=128:96",
        "-c:v mpeg2video -mpegts_start_pid 512",
        "-c:v mpeg2video",
        "-c:v libx265 -x265-params log-level=none",
    ],
)
@pytest.mark.parametrize("first_s", [1, 12])
def test_a_change_of_stream_id_or_codec_is_followed(tmp_path, options, first_s):
    first, second = part(tmp_path / "a.ts", seconds=first_s), part(tmp_path / "b.ts", options)
    frames = lasts(join(tmp_path / "joined", first, second, first), 2 * first_s + 2)
    assert len(frames) == 20 * first_s + 20
    assert {frame.picture.size for frame in frames} == {(64, 48)}


def test_a_join_is_found_at_any_offset_and_in_any_chunk(tmp_path, monkeypatch):
    first = part(tmp_path / "a.ts")
    first.write_bytes(first.read_bytes()[:-77])
    path = join(tmp_path / "joined", first, part(tmp_path / "b.ts", "-mpegts_start_pid 512"))
    # The second file starts with its service's name and its list of programs.
    offset = first.stat().st_size + 2 * container.PACKET_BYTES
    for chunk_bytes in (10**6, *range(offset - 20, offset + 40)):
        monkeypatch.setattr(container, "CHUNK_BYTES", chunk_bytes)
        assert container.find_joins(path) == [offset]
    assert decode(path)[0].duration_s == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("kept_bytes", [450, 564, 600])
def test_a_second_file_that_is_cut_off_at_once_leaves_the_first(tmp_path, kept_bytes):
    second = part(tmp_path / "b.ts", "-mpegts_start_pid 512")
    second.write_bytes(second.read_bytes()[:kept_bytes])
    recording, _ = decode(join(tmp_path / "joined", part(tmp_path / "a.ts"), second))
    assert recording.duration_s == pytest.approx(2, abs=0.05)


def test_two_programs_side_by_side_are_tracks_and_not_a_join(tmp_path):
    path = part(tmp_path / "a.ts", f"{H264} -map 0 -map 0 -program st=0 -program st=1")
    assert len(lasts(path, 2)) == 20
    assert decode(path)[0].tracks == 2


def test_sound_that_appears_late_changes_nothing(tmp_path):
    silent = part(tmp_path / "a.ts", seconds=12)
    lasts(join(tmp_path / "joined", silent, part(tmp_path / "b.ts", sound=True)), 14)


def test_lost_packets_are_still_damage(tmp_path):
    whole = part(path := tmp_path / "a.ts", size="320x240").read_bytes()
    middle = len(whole) // 376 * 188
    path.write_bytes(whole[:middle] + whole[middle + 3 * 188 :])
    assert decode(path)[0].damaged
