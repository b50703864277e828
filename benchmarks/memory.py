"""Peak memory for 2 and 20 minutes of video, on Linux: `python -m benchmarks.memory FACE_VIDEO`."""

import re
import sys
from pathlib import Path

from benchmarks import clips
from tests.servers import serving


def peak_mb(pid: int) -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def main() -> None:
    short = clips.clip(Path(sys.argv[1]), 120)
    long = clips.repeated(short, 1200)
    print("| minutes | fps | timeline entries | worker | server |\n" + "|---" * 5 + "|")
    # At 1 fps the long clip has the short one's timeline, which shows what the timeline costs.
    for path, fps in [(short, 10), (long, 1), (long, 10)]:
        with serving(STRESSLENS_WORKERS="1") as server, path.open("rb") as file:
            response = server.client.post("/v1/analyze", files={"video": file}, data={"fps": fps})
            video = response.raise_for_status().json()["video"]
            (worker,) = server.workers()
            print(
                f"| {video['duration_s'] / 60:.0f} | {fps} | {video['frames_analysed']:,} "
                f"| {peak_mb(worker.pid):.0f} MB | {peak_mb(server.process.pid):.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
