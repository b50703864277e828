"""Teaching STG-TCN the share of distress."""

from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor

from stresslens_exporters.video.recordings import BOUNDS, Editor, Recordings
from stresslens_exporters.video.stg_tcn import StgTcn
from stresslens_exporters.video.train import Stage, balanced_loss, fit

LEARNING = Stage(steps=1000, learning_rate=3e-4, batch_size=32, seed=4)
FINISHING = Stage(steps=150, learning_rate=5e-5, batch_size=32, seed=5)


def inputs(recordings: Recordings) -> tuple[Tensor, Tensor, Tensor]:
    takes = recordings.takes
    embeddings, points = (
        torch.from_numpy(recordings.rows(t)) for t in (takes.embeddings, takes.points)
    )
    return embeddings.float(), points, torch.from_numpy(recordings.slots)


def pretrained(editor: Editor, effort: float, work: Path) -> StgTcn:
    torch.manual_seed(0)
    network = StgTcn(editor.takes.embeddings.shape[-1])
    return _learn(network, editor, LEARNING.scaled(effort), work / "stg_tcn-learning.pt")


def finished(network: StgTcn, editor: Editor, effort: float, work: Path) -> StgTcn:
    """A copy that has gone on learning."""
    stage = FINISHING.scaled(effort)
    return _learn(deepcopy(network), editor, stage, work / "stg_tcn-finishing.pt")


def _learn(network: StgTcn, editor: Editor, stage: Stage, checkpoint: Path) -> StgTcn:
    def loss_of(recordings: Recordings) -> Tensor:
        return balanced_loss(network(*inputs(recordings)), recordings, BOUNDS)

    fit(network, loss_of, editor, stage, checkpoint)
    return network
