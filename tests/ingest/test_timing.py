"""Every time comes from the frames' own timestamps."""

import math
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.errors import TooLong
from stresslens.media.frame_skip import supports_frame_skipping
from stresslens.media.probe import probe
from tests.media import decode, ffmpeg, packaged, shown, write_video


def ramp(count):
    return [np.full((32, 32, 3), index % 256, np.uint8) for index in range(count)]


@given(
    gaps_ms=st.lists(st.integers(5, 400), max_size=40),
    start_ms=st.integers(0, 20_000),
    fps=st.sampled_from([0.5, 3, 10, 29.97]),
)
def test_each_slots_first_frame_and_each_held_frame_is_taken(
    tmp_path_factory, gaps_ms, start_ms, fps
):
    times_s = (np.cumsum([0, *gaps_ms]) / 1000).tolist()
    path = tmp_path_factory.getbasetemp() / "variable.mkv"
    write_video(path, ramp(len(times_s)), times_s=[t + start_ms / 1000 for t in times_s])
    recording, frames = decode(path, fps)
    taken = [frame.t_s for frame in frames]

    def slot(t_s):
        return math.floor((t_s + 0.0015) * fps)

    firsts = {slot(t_s): t_s for t_s in reversed(times_s)}
    held = [
        t_s
        for t_s, next_s in pairwise(times_s)
        if slot(next_s) > slot(t_s) + 1 and next_s - t_s > 1 / fps + 0.0015
    ]
    expected = sorted({*firsts.values(), *held})
    # Whether the last frame is held depends on the length that the muxer gave it.
    assert [round(t_s, 3) for t_s in taken] in (expected, [*expected, times_s[-1]])
    assert probe(path, fps, 3600) == pytest.approx(times_s[-1])
    assert recording.duration_s > times_s[-1]
    assert not recording.damaged


@pytest.fixture(scope="module", params=["h264", "hevc.mp4", "hevc.mkv", "layered.mp4"])
def bikes(request, tmp_path_factory):
    """Ten seconds with much motion, and whether non-reference frames may be skipped in them."""
    path, layered = packaged("bikes.mp4"), request.param == "layered.mp4"
    if request.param != "h264":
        with av.open(path) as container:
            images = [f.to_ndarray(format="rgb24")[::4, ::4] for f in container.decode(video=0)]
        options = {"x265-params": "log-level=none" + ":temporal-layers=3" * layered}
        path = write_video(
            tmp_path_factory.mktemp("bikes") / request.param,
            images,
            rate=25,
            codec="libx265",
            prepare=lambda stream: setattr(stream, "options", options),
        )
    return path, not layered


@pytest.mark.parametrize("fps", [1, 7, 10])
def test_skipping_non_reference_frames_changes_no_frame_that_is_used(bikes, fps):
    path, skips = bikes
    with av.open(path) as container:
        decoder = container.streams.video[0].codec_context
        assert decoder.has_b_frames
        assert supports_frame_skipping(container, decoder) == skips
        plain = {round(f.time, 3): f.to_ndarray()[: f.height] for f in container.decode(video=0)}
    recording, frames = decode(path, fps)
    assert (recording.duration_s, len(frames)) == (pytest.approx(10), 10 * fps)
    assert not recording.damaged
    for frame in frames:
        assert np.array_equal(frame.picture.planes[0], plain[round(frame.t_s, 3)])


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *((suffix, "libx264") for suffix in ("mp4", "mkv", "flv", "ts", "avi", "h264")),
        *(("webm", "libvpx-vp9"), ("avi", "mpeg4"), ("mpg", "mpeg2video"), ("wmv", "wmv2")),
    ],
)
def test_each_container_keeps_time(tmp_path, suffix, codec):
    recording, frames = decode(
        write_video(tmp_path / f"a.{suffix}", ramp(90), rate=30, codec=codec)
    )
    assert recording.duration_s == pytest.approx(3, abs=0.07)
    assert [frame.t_s for frame in frames] == pytest.approx(np.arange(30) / 10, abs=0.04)
    assert not recording.damaged


def test_a_browser_webm_with_no_duration_is_read_to_its_end(tmp_path):
    path = write_video(tmp_path / "a.webm", ramp(20), codec="libvpx", options={"live": "1"})
    recording, frames = decode(path)
    with av.open(path) as container:
        assert container.duration is None
    assert (recording.duration_s, len(frames)) == (pytest.approx(2), 20)


def test_joined_files_whose_clock_restarts_play_on(tmp_path):
    part = write_video(tmp_path / "a.ts", ramp(20)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    recording, frames = decode(tmp_path / "joined.ts")
    assert (recording.duration_s, len(frames)) == (pytest.approx(4), 40)


def test_a_video_past_the_duration_limit_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", ramp(30))
    assert len(decode(path, max_duration_s=3)[1]) == 30
    with pytest.raises(TooLong, match="longer than"):
        decode(path, max_duration_s=2)


@given(
    count=st.integers(1, 70),
    rate=st.sampled_from([10, 24, 25, 30, Fraction(30_000, 1001), 60]),
    fps=st.sampled_from([0.1, 1, 7, 10, 24, 29.97, 30]),
    suffix=st.sampled_from(["mp4", "mkv", "ts"]),
)
def test_a_constant_rate_gives_only_each_slots_first_frame(
    tmp_path_factory, count, rate, fps, suffix
):
    path = tmp_path_factory.getbasetemp() / f"constant.{suffix}"
    _, frames = decode(write_video(path, ramp(count + 2), rate=rate), fps)
    slots = [math.floor((frame.t_s + 0.0015) * fps) for frame in frames]
    assert slots == sorted(set(slots))


@pytest.mark.parametrize("held", range(18, 29))
def test_a_held_frame_is_decoded_even_if_no_other_refers_to_it(tmp_path, held):
    times_s = [index / 30 + 20 * (index > held) for index in range(30)]
    images = [np.full((32, 32, 3), 60 + 4 * index, np.uint8) for index in range(30)]
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    path = write_video(
        tmp_path / "a.mp4",
        images,
        times_s=times_s,
        prepare=lambda stream: setattr(stream, "options", options),
    )
    recording, frames = decode(path)
    assert recording.duration_s == pytest.approx(21, abs=0.1)
    on_screen = [frame for frame in frames if frame.t_s < 10][-1]
    assert on_screen.t_s == pytest.approx(times_s[held], abs=0.001)
    assert shown(on_screen).mean() == pytest.approx(60 + 4 * held, abs=1.9)


@pytest.mark.parametrize("fps", [0.1, 10])
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("b_frames", [0, 3])
def test_a_last_frame_that_lingers_is_taken_and_counts(tmp_path, suffix, fps, b_frames):
    options = {"x264-params": f"bframes={b_frames}:b-adapt=0:scenecut=0"}
    plain = write_video(
        tmp_path / "plain.mp4", ramp(29), rate=25, prepare=lambda s: setattr(s, "options", options)
    )
    with av.open(plain) as source, av.open(path := tmp_path / f"a.{suffix}", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        # MP4 gives durations in the order of decoding, and Matroska in the order of display.
        last = packets[-1] if suffix == "mp4" else max(packets, key=lambda packet: packet.pts)
        last.duration = round(15 / last.time_base)
        for packet in packets:
            packet.stream = stream
            target.mux(packet)
    recording, frames = decode(path, fps)
    assert (frames[-1].t_s, recording.duration_s) == pytest.approx((1.12, 16.12), abs=0.1)
    with pytest.raises(TooLong):
        decode(path, max_duration_s=10)
    with pytest.raises(TooLong):
        probe(path, fps, 10)


@pytest.mark.parametrize(
    ("suffix", "picture_s", "all_s", "start_s"),
    [
        *((suffix, 1.5, 0, 1.5) for suffix in ("mp4", "mkv", "ts", "flv")),
        *((suffix, 0, 0, 0) for suffix in ("mp4", "mkv", "ts")),
        *(("mp4", 0, 10, 10), ("mkv", 0, 10, 10), ("ts", 0, 10, 0)),
    ],
)
def test_the_start_is_on_a_players_clock(tmp_path, run, clip, suffix, picture_s, all_s, start_s):
    path = ffmpeg(
        *("-itsoffset", picture_s, "-i", clip, "-f", "lavfi", "-i", "sine=d=3", "-c:v", "copy"),
        *("-c:a", "aac", "-output_ts_offset", all_s, tmp_path / f"a.{suffix}"),
    )
    analysis = run(path)
    assert analysis.video.start_s == pytest.approx(start_s, abs=0.03)
    assert (analysis.timeline[0].t_s, analysis.video.duration_s) == pytest.approx((0, 1))
