"""Every time comes from the frames' own timestamps."""

import math

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.media import decode, packaged, write_video
from workers.errors import TooLong
from workers.ingest.spare import marks_spare_frames


def ramp(count):
    return [np.full((32, 32, 3), index % 256, np.uint8) for index in range(count)]


@given(
    gaps_ms=st.lists(st.integers(5, 400), max_size=40),
    start_ms=st.integers(0, 20_000),
    fps=st.sampled_from([0.5, 3, 10, 29.97]),
)
def test_the_first_frame_of_each_interval_is_taken(tmp_path_factory, gaps_ms, start_ms, fps):
    times_s = (np.cumsum([0, *gaps_ms]) / 1000).tolist()
    path = tmp_path_factory.getbasetemp() / "variable.mkv"
    write_video(path, ramp(len(times_s)), times_s=[t + start_ms / 1000 for t in times_s])
    recording, frames = decode(path, fps)
    taken = [frame.t_s for frame in frames]

    def interval(t_s):
        return math.floor((t_s + 0.0015) * fps)

    firsts = {interval(t_s): t_s for t_s in reversed(times_s)}
    assert taken == pytest.approx(sorted(firsts.values()), abs=1e-6)
    assert recording.duration_s > times_s[-1]
    assert not recording.damaged


@pytest.fixture(scope="module", params=["h264", "hevc.mp4", "hevc.mkv", "layered.mp4"])
def bikes(request, tmp_path_factory):
    """Ten seconds with much motion, and whether spare frames may be skipped in them."""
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
def test_skipping_spare_frames_changes_no_frame_that_is_used(bikes, fps):
    path, skips = bikes
    with av.open(path) as container:
        decoder = container.streams.video[0].codec_context
        assert decoder.has_b_frames
        assert marks_spare_frames(container, decoder) == skips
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
    assert recording.stated_duration_s is None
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
