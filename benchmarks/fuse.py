"""FUSE as served, against the published form, in ONNX Runtime: `python -m benchmarks.fuse`."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks.timing import seconds
from stresslens.faces.alignment import DETAIL_PX
from stresslens_exporters.fuse.network import SIDE_PX, Fuse, write_graph
from stresslens_exporters.fuse.tokens import FoldedTokens, PlainTokens
from stresslens_exporters.torch_export import to_onnx
from stresslens_models.runtime import Session

RUNS = 5


class FullSize(nn.Module):
    """Reads 224 px frames that are already standardised, which the served graph does itself."""

    def __init__(self, network: Fuse, *, rearranged: bool) -> None:
        super().__init__()
        self.network = network
        self.rearranged = rearranged

    def forward(self, frames: Tensor, slots: Tensor) -> Tensor:
        tokens = FoldedTokens(frames, slots, SIDE_PX) if self.rearranged else PlainTokens(frames)
        return self.network.classify(tokens, 1)


def compare(stride: int, folder: Path) -> str:
    """Time each form, with random weights, on a full window whose frames all differ."""
    network = Fuse(stride).eval()
    slots = torch.arange(network.frames)[None]
    frames = torch.randn(1, 3 * network.frames, SIDE_PX, SIDE_PX)
    faces = torch.randint(256, (network.frames, DETAIL_PX, DETAIL_PX, 3), dtype=torch.uint8)
    for name, rearranged in (("published", False), ("rearranged", True)):
        module = FullSize(network, rearranged=rearranged).eval()
        to_onnx(module, folder / f"{name}.onnx", (frames, {}), (slots, {}))
    write_graph(network, faces[:8], folder)
    times_s = [
        _median_s(folder / f"{name}.onnx", pixels, slots)
        for name, pixels in (("published", frames), ("rearranged", frames), ("model", faces[None]))
    ]
    cells = [f"{1000 * each:.0f} ms" for each in times_s]
    cells += [f"{times_s[0] / each:.1f}" for each in times_s[1:]]
    return f"| {stride} | {' | '.join(cells)} |"


def _median_s(graph: Path, *inputs: Tensor) -> float:
    """One form is loaded at a time, as at stride 1 the published one takes over 10 GB."""
    run = partial(Session(graph), *(each.numpy() for each in inputs))
    run()
    return statistics.median(seconds(run) for _ in range(RUNS))


if __name__ == "__main__":
    print("| stride | published | rearranged | served | published / rearranged | / served |")
    print("|---" * 6 + "|")
    for stride in (15, 1):
        with tempfile.TemporaryDirectory() as scratch:
            print(compare(stride, Path(scratch)), flush=True)
