"""Each fast form against the plain one that reads like its paper."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stresslens_exporters.fuse.network import Fuse
from stresslens_exporters.fuse.tokens import FoldedTokens, PlainTokens, channels
from stresslens_exporters.fuse.training import SummaryFrames
from stresslens_exporters.stg_tcn import network as stg_tcn
from stresslens_exporters.video.recordings import Recordings
from stresslens_exporters.video.synthesis import FRAMES, SyntheticClips

PAPER_MILLIONS = {1: 9.16, 2: 7.43, 5: 6.39, 10: 6.05, 15: 5.93, 20: 5.87, 30: 5.82}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("stride", "millions"), PAPER_MILLIONS.items())
def test_fuse_has_the_papers_number_of_parameters(stride, millions):
    with torch.device("meta"):
        count = sum(each.numel() for each in Fuse(stride).parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.03)


@pytest.mark.parametrize(
    ("stride", "faces", "size", "side"),
    [(600, 6, 224, 224), (300, 5, 48, 224), (15, 7, 16, 16), (1, 3, 8, 8), (900, 1, 8, 20)],
)
def test_rearranged_fuse_has_the_plain_outputs_and_gradients(stride, faces, size, side):
    network = Fuse(stride).double().eval()
    for layer in network.layers:
        layer.cross.key.weight.data *= 10  # or attention would be all but even
    distinct = channels(torch.randint(256, (2, faces, size, size, 3))).double()
    slots = torch.randint(faces, (2, network.frames))
    nearest = torch.arange(side) * size // side
    whole = distinct.unflatten(1, (faces, 3))[torch.arange(2)[:, None], slots].flatten(1, 2)

    def outputs_and_gradients(tokens):
        logits = network.classify(tokens, 2)
        return logits, torch.autograd.grad(logits.square().sum(), list(network.parameters()))

    torch.testing.assert_close(
        outputs_and_gradients(FoldedTokens(distinct, slots, side)),
        outputs_and_gradients(PlainTokens(whole[:, :, nearest][..., nearest])),
        rtol=1e-7,
        atol=1e-9,
    )


def test_two_summary_frames_have_a_recordings_mean_and_mean_square():
    colours = np.random.default_rng(0).integers(256, size=(4, FRAMES, 48, 48, 3), dtype=np.uint8)
    clips = SyntheticClips(np.arange(4), colours, None, None, None)
    frames, slots = np.array([[9, 10, 11, 3, 4, 5]]), np.array([[0, 1, 2, 3, 4, 5, 3, 4, 5]])
    recordings = Recordings(clips, frames, slots, None)
    whole = channels(torch.from_numpy(recordings.rows(colours)[:, slots[0]]))
    summary_frames = SummaryFrames(clips)(recordings)
    for power in (1, 2):
        torch.testing.assert_close(summary_frames.pow(power).mean(1), whole.pow(power).mean(1))


def test_the_landmark_graph_is_one_mirrored_piece():
    joined = stg_tcn.adjacency().numpy()
    assert np.linalg.matrix_power(joined.astype(float), 68).all()
    mirror = [
        *range(16, -1, -1),
        *range(26, 16, -1),
        *(27, 28, 29, 30, 35, 34, 33, 32, 31, 45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
        *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65),
    ]
    assert np.array_equal(joined, joined[mirror][:, mirror])


@given(st.integers(0, 99))
def test_a_step_reads_the_61_up_to_it_and_none_after(changed):
    torch.manual_seed(0)
    network = stg_tcn.StgTcn(4).double().eval()
    embeddings, points = torch.randn(1, 100, 4).double(), torch.randn(1, 100, 68, 2).double()
    rest = points, torch.arange(100)[None], torch.zeros(1, 60, stg_tcn.WIDTH).double()
    before, _ = network.vectors(embeddings, *rest)
    embeddings[0, changed] += 1
    after, _ = network.vectors(embeddings, *rest)
    moved = (before != after).any(dim=2)[0].nonzero().flatten().tolist()
    assert moved == list(range(changed, min(changed + 61, 100)))
