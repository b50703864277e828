"""Times every interface, on inputs that it makes from two videos: `python -m benchmarks`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import clips, files, jobs, load, peers, roles, score, startup

PARTS = ("files", "jobs", "load", "roles", "text", "startup", "peers")
DEBIAN_PREDICTOR = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face_video", type=Path, help="shows one face")
    parser.add_argument("faceless_video", type=Path)
    parser.add_argument("others", type=Path, nargs="*", help="further files, timed as they are")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", nargs="+", default=[""], help="inputs with one of these words")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peers-python", type=Path, default=Path(sys.executable))
    parser.add_argument("--dlib-predictor", type=Path, default=DEBIAN_PREDICTOR)
    given = parser.parse_args()

    def inputs() -> dict[str, Path]:
        makers = clips.inputs(given.face_video, given.faceless_video)
        makers |= {path.name: path.resolve for path in given.others}
        return {n: make() for n, make in makers.items() if any(word in n for word in given.only)}

    parts: dict[str, Callable[[], None]] = {
        "files": lambda: files.report(inputs(), given.runs),
        "jobs": lambda: jobs.report(inputs(), given.runs),
        "load": lambda: load.report(given.face_video, given.runs),
        "roles": lambda: roles.report(given.face_video, given.runs),
        "text": score.report,
        "startup": lambda: startup.report(given.runs),
        "peers": lambda: peers.report(
            inputs(), given.runs, given.peers_python, given.dlib_predictor
        ),
    }
    for name in given.parts:
        parts[name]()


if __name__ == "__main__":
    main()
