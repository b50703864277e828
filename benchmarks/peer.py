"""Runs one peer on one file: `python benchmarks/peer.py PEER FILE FPS [DLIB_PREDICTOR]`.

The peers' packages clash with ours, so this runs in their environment and imports nothing of ours.
It prints the seconds that the file took, with the models already warm, and the frames with a face.
"""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np

NOT_INSTALLED = 3
# From an RGB frame to the number of faces in it.
Peer = Callable[[Any], int]


def mediapipe() -> Peer:
    """Its face mesh in tracking mode. It gives landmarks, and no expression."""
    from mediapipe.python.solutions.face_mesh import FaceMesh

    # Asked for more faces than there are, it would run its detector on every frame.
    mesh = FaceMesh(max_num_faces=1)
    return lambda rgb: len(mesh.process(rgb).multi_face_landmarks or ())


def fer() -> Peer:
    """With its quicker detector, which is its default."""
    from fer.fer import FER

    detector = FER()
    return lambda rgb: len(detector.detect_emotions(np.ascontiguousarray(rgb[..., ::-1])))


def papers() -> Peer:
    """MTCNN on each whole frame, then dlib's 68 points. It too gives no expression."""
    import dlib
    from facenet_pytorch import MTCNN

    detector, predictor = MTCNN(keep_all=True), dlib.shape_predictor(sys.argv[4])

    def faces(rgb: Any) -> int:
        boxes = detector.detect(rgb)[0]
        found = [] if boxes is None else boxes
        return len([predictor(rgb, dlib.rectangle(*map(round, box))) for box in found])

    return faces


PEERS = {"mediapipe": mediapipe, "fer": fer, "papers": papers}


def frames(path: str, fps: float) -> Iterator[Any]:
    """Only those that are analysed are converted, as many as StressLens analyses."""
    with av.open(path) as container:
        stream, last = container.streams.video[0], None
        stream.thread_type = "AUTO"
        for frame in container.decode(stream):
            if last != (slot := int((frame.time or 0) * fps + 0.01)):
                last = slot
                upright = np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
                yield np.ascontiguousarray(upright)


def main() -> None:
    name, path, fps = sys.argv[1], sys.argv[2], float(sys.argv[3])
    try:
        peer = PEERS[name]()
    except ImportError:
        sys.exit(NOT_INSTALLED)
    peer(next(frames(path, fps)))
    start_s = time.perf_counter()
    found = [peer(rgb) > 0 for rgb in frames(path, fps)]
    print(time.perf_counter() - start_s, np.mean(found))


if __name__ == "__main__":
    main()
