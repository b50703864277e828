"""Makes the benchmarks' inputs from any video, with the `ffmpeg` program."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import av

FOLDER = Path("build/benchmarks")
FPS = 10
# Width, height, and the kilobits a second that a webcam would spend on them.
SIZES = {
    "360p": (640, 360, 800),
    "720p": (1280, 720, 2500),
    "1080p portrait": (1080, 1920, 5000),
    "4K": (3840, 2160, 20_000),
}
CODECS = {
    "H.264": ("mp4", "libx264 -preset veryfast"),
    "HEVC": ("mp4", "libx265 -preset superfast -x265-params log-level=error"),
    "VP9": ("webm", "libvpx-vp9 -deadline realtime -cpu-used 8"),
    "AV1": ("mp4", "libsvtav1 -preset 10"),
}
COMMON = ("H.264", "HEVC", "VP9")
NOISE = "noise=alls=4:allf=t"
# The video four times over, each at another moment, and two of them mirrored.
MOSAIC = (
    "split=4[a][b][c][d];[b]trim=4,setpts=PTS-STARTPTS,hflip[B];[c]trim=8,setpts=PTS-STARTPTS[C];"
    "[d]trim=12,setpts=PTS-STARTPTS,hflip[D];[a][B][C][D]xstack=grid=2x2,"
)


def _ffmpeg(name: str, source: Path, options: str, *, loop: bool = True) -> Path:
    path = FOLDER / f"{source.stem}-{name}"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_stem("unfinished")
        reading = ["-v", "error", "-y", "-stream_loop", "-1" if loop else "0", "-i", str(source)]
        subprocess.run(["ffmpeg", *reading, *options.split(), unfinished], check=True)
        unfinished.replace(path)
    return path


def _fitted(width: int, height: int) -> str:
    return f"scale={width}:{height}:force_original_aspect_ratio=decrease,pad={width}:{height}:-1:-1"


def clip(
    source: Path, seconds: int, size: str = "720p", codec: str = "H.264", *, fourfold: bool = False
) -> Path:
    """At 30 fps, with a webcam's noise and bit rate."""
    (width, height, kbps), (suffix, encoder) = SIZES[size], CODECS[codec]
    filters = f"{MOSAIC * fourfold}{_fitted(width, height)},fps=30,{NOISE}"
    return _ffmpeg(
        f"{'fourfold-' * fourfold}{width}x{height}-{codec}-{seconds}s.{suffix}",
        source,
        f"-t {seconds} -an -vf {filters} -c:v {encoder} -b:v {kbps}k -pix_fmt yuv420p",
    )


def clean(source: Path, codec: str, fps: int) -> Path:
    """With no noise and few bits, as a video call sends it. It is the quickest kind to decode."""
    suffix, encoder = CODECS[codec]
    return _ffmpeg(
        f"clean-{codec}-{fps}fps.{suffix}",
        source,
        f"-t 20 -an -vf {_fitted(1280, 720)},fps={fps} -c:v {encoder} -b:v 600k -pix_fmt yuv420p",
    )


def photo(source: Path, width: int, height: int) -> Path:
    options = f"-frames:v 1 -vf {_fitted(width, height)},{NOISE} -q:v 3"
    return _ffmpeg(f"{width}x{height}.jpg", source, options)


def repeated(video: Path, seconds: int) -> Path:
    return _ffmpeg(f"repeated-{seconds}s.mp4", video, f"-t {seconds} -c copy")


def stills(video: Path, most: tuple[int, int] = (3840, 2160)) -> Path:
    """What a stream would be sent: JPEG frames at `FPS`, no larger than `most`, in one file."""
    width, height = most
    scale = f"scale='min(iw,{width})':'min(ih,{height})':force_original_aspect_ratio=decrease"
    options = f"-an -vf fps={FPS}:eof_action=pass,{scale} -q:v 4 -pix_fmt yuvj420p"
    return _ffmpeg(f"stills-{width}.mjpeg", video, options, loop=False)


def images(stills: Path) -> Iterator[bytes]:
    with av.open(stills) as container:
        yield from (bytes(packet) for packet in container.demux() if packet.size)


def inputs(face: Path, faceless: Path) -> dict[str, Callable[[], Path]]:
    """What makes each input, by its name."""
    makers: dict[str, Callable[[], Path]] = {
        "photo, 720p": partial(photo, face, 1280, 720),
        "photo, 12 MP": partial(photo, face, 4000, 3000),
        "3 s, 720p, H.264": partial(clip, face, 3),
        "120 s, 720p, H.264": partial(clip, face, 120),
        "20 min, 720p, H.264": lambda: repeated(clip(face, 120), 1200),
    }
    for size, codec in product(SIZES, COMMON):
        seconds = 5 if size == "4K" else 20
        makers[f"{seconds} s, {size}, {codec}"] = partial(clip, face, seconds, size, codec)
    for codec, fps in (("H.264", 30), ("VP9", 30), ("AV1", 30), ("H.264", 15)):
        makers[f"20 s, 720p, {codec}, clean, {fps} fps"] = partial(clean, face, codec, fps)
    for codec in COMMON:
        makers[f"20 s, 720p, {codec}, no face"] = partial(clip, faceless, 20, codec=codec)
    makers["20 s, 720p, H.264, four faces"] = partial(clip, face, 20, fourfold=True)
    return makers
