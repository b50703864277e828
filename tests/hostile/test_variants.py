"""One face clip, written again in each way that users bring it, gives the same result."""

import base64
import json
from fractions import Fraction

import av
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.deploy.programs import output
from tests.media import CARPHONE, SHARED, ffmpeg, needs_shared
from tests.page.browser import chromium
from tests.service.calls import post

X264 = "-c:v libx264 -preset ultrafast -crf 16"
X265 = "-c:v libx265 -preset ultrafast -crf 16 -x265-params log-level=none -pix_fmt yuv420p10le"
HDR = (
    "-vf zscale=tin=bt709:pin=bt709:min=bt709:t=linear,format=gbrpf32le,"
    "zscale=t={0}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le "
    "-color_trc {0} -color_primaries bt2020 -colorspace bt2020nc " + X265
)
HALF_OF_THE_MIDDLE = r"gt(random(0)\,0.5)+not(between(t\,0.1\,4.8))"
VARIANTS = {
    "mirrored.mp4": f"-vf hflip {X264}",
    "variable-rate.mp4": f"-vf select={HALF_OF_THE_MIDDLE} -fps_mode vfr {X264}",
    "5-fps.mp4": f"-vf fps=5 {X264}",
    "120-fps.mp4": f"-vf fps=120 {X264}",
    "hevc-10-bit.mp4": X265,
    "hlg.mp4": HDR.format("arib-std-b67"),
    "pq.mp4": HDR.format("smpte2084"),
    "full-range.mp4": f"-vf scale=out_range=full -color_range pc {X264}",
    "av1.mp4": "-c:v libsvtav1 -preset 12 -crf 22",
    "prores.mov": "-c:v prores",
    "interlaced.ts": "-vf fps=50,scale=-2:576,interlace -flags +ildct+ilme -c:v mpeg2video -q:v 2",
    "wide-pixels.mp4": f"-vf scale=iw/2:ih,setsar=2 {X264}",
    "240p.mp4": f"-vf scale=-2:240 {X264}",
    "4k.mp4": f"-vf fps=10,scale=-2:2160 {X264}",
    "late-start.mkv": f"-output_ts_offset 3600 {X264}",
    "a.avi": "-c:v mpeg4 -q:v 2",
    "a.flv": "-c:v flv -q:v 2",
    "a.ts": X264,
    "a.gif": "-vf fps=10,split[a][b];[a]palettegen[p];[b][p]paletteuse",
}
TURNS = {90: "transpose=1", 180: "hflip,vflip", 270: "transpose=2"}
# These seconds change from crying to laughing, so their score lies far from both ends.
MIXED = ["-ss", "5.8", "-t", "5", "-i", SHARED / "clips" / "crying_then_smiling.mp4"]
RECORD = """async () => {
    const recorder = new MediaRecorder(await navigator.mediaDevices.getUserMedia({video: true}));
    const done = new Promise((resolve) => (recorder.ondataavailable = resolve));
    recorder.start();
    setTimeout(() => recorder.stop(), 3000);
    const bytes = new Uint8Array(await (await done).data.arrayBuffer());
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}"""


@pytest.fixture(scope="module")
def original(tmp_path_factory, server):
    source = MIXED if SHARED.is_dir() else ["-i", CARPHONE]
    path = tmp_path_factory.mktemp("original") / "original.mp4"
    ffmpeg(
        *source, "-an", "-vf", "scale=-2:360,setsar=1", "-colorspace", "bt709", *X264.split(), path
    )
    return path, post(server, path).json()


def assert_same_result(found, expected):
    assert found["stress"]["label"] == expected["stress"]["label"] != "unknown"
    assert found["stress"]["score"] == pytest.approx(expected["stress"]["score"], abs=0.05)
    assert found["warnings"] == []


@pytest.mark.parametrize("name", VARIANTS)
def test_the_way_of_writing_changes_nothing(server, original, tmp_path, name):
    path, expected = original
    found = post(server, ffmpeg("-i", path, *VARIANTS[name].split(), tmp_path / name)).json()
    assert_same_result(found, expected)
    assert found["video"]["duration_s"] == pytest.approx(expected["video"]["duration_s"], abs=0.25)


@pytest.mark.parametrize("degrees", TURNS)
def test_rotation_metadata_changes_nothing(server, original, tmp_path, degrees):
    path, expected = original
    turned = ffmpeg("-i", path, "-vf", TURNS[degrees], *X264.split(), tmp_path / "turned.mp4")
    with av.open(turned) as source, av.open(tmp_path / "a.mp4", "w") as marked:
        stream = marked.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                marked.mux(packet)
    assert_same_result(found := post(server, tmp_path / "a.mp4").json(), expected)
    assert found["video"] == expected["video"]


def test_a_browsers_own_recording_changes_nothing(server, original, tmp_path):
    """The camera's file plays in a loop from any point, so it is short and of one mood."""
    camera = ffmpeg("-t", "1", "-i", original[0], tmp_path / "camera.y4m")
    with sync_playwright() as playwright, chromium(playwright, camera) as browser:
        (page := browser.new_page()).goto(str(server.client.base_url))
        (recording := tmp_path / "a.webm").write_bytes(base64.b64decode(page.evaluate(RECORD)))
    looped = ffmpeg("-stream_loop", "2", "-i", camera, *X264.split(), tmp_path / "looped.mp4")
    assert_same_result(post(server, recording).json(), post(server, looped).json())


@needs_shared
def test_every_real_format_is_what_ffprobe_says(server):
    for path in (SHARED / "formats").iterdir():
        response = post(server, path, fps="1")
        assert response.status_code == (415 if path.suffix == ".mp3" else 200), path.name
        if response.is_success:
            entries = "frame=best_effort_timestamp_time,pkt_duration_time,duration_time"
            entries += ":stream=width,height,sample_aspect_ratio"
            options = "-v", "quiet", "-of", "json", "-select_streams", "v:0", "-show_entries"
            probed = json.loads(output("ffprobe", *options, f"{entries}:stream_side_data", path))
            times_s = [float(f.get("best_effort_timestamp_time", "nan")) for f in probed["frames"]]
            (stream,), video = probed["streams"], response.json()["video"]
            wide = Fraction(stream.get("sample_aspect_ratio", "1:1").replace(":", "/"))
            size = [stream["width"] * wide, stream["height"]]
            if any(each.get("rotation", 0) % 180 for each in stream.get("side_data_list", [])):
                size.reverse()
            assert video["width"] / video["height"] == pytest.approx(size[0] / size[1], rel=0.01)
            last_s = max(
                (float(v) for k, v in probed["frames"][-1].items() if "duration" in k), default=0
            )
            span_s = np.nanmax(times_s) - np.nanmin(times_s) + last_s
            assert video["duration_s"] == pytest.approx(span_s, abs=0.15), path.name
