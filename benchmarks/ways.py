"""Each way in which a user gets one file analysed, and the plain decoding that they are held to."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path

import av
from websockets.sync.client import connect

from benchmarks import clips
from tests.servers import STRESSLENS, Server


def decode(path: Path) -> None:
    """Every frame, on all cores, with no conversion."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        for _ in container.decode(stream):
            pass


def post(server: Server, path: Path) -> None:
    with path.open("rb") as file:
        server.client.post("/v1/analyze", files={"video": file}).raise_for_status()


def job(server: Server, path: Path) -> None:
    with path.open("rb") as file:
        accepted = server.client.post("/v1/jobs", files={"video": file}).raise_for_status()
    address = f"{accepted.headers['location']}?wait=60"
    while not (state := server.client.get(address).json())["result"]:
        if state["error"]:
            raise RuntimeError(state["error"])


def stream(server: Server, stills: Path) -> None:
    """As fast as the replies come, so that no frame is dropped."""
    with connect(server.stream_url, proxy=None, max_size=None) as socket:
        messages = map(json.loads, socket)
        for index, image in enumerate(clips.images(stills)):
            socket.send(json.dumps({"type": "time", "t_s": index / clips.FPS}))
            socket.send(image)
            reply = next(each for each in messages if each["type"] in ("frame", "error"))
            if reply["type"] == "error":
                raise RuntimeError(reply)
        socket.send(json.dumps({"type": "end"}))
        next(each for each in messages if each["type"] == "result")


def command_line(path: Path) -> None:
    subprocess.run([STRESSLENS, "analyze", "--json", path], check=True, capture_output=True)


def training_import(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with (manifest := Path(folder, "manifest.csv")).open("w", newline="") as file:
            # With a text, a file that shows no face is skipped, and is not an error.
            rows = [("path", "person", "label", "text"), (path.resolve(), "a", "low", "Fine.")]
            csv.writer(file).writerows(rows)
        train, data = STRESSLENS.with_name("stresslens-train"), Path(folder, "data")
        subprocess.run([train, "import", manifest, "--to", data], check=True, capture_output=True)
