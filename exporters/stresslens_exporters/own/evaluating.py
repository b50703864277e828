"""`stresslens-train evaluate`: testing a run's exported model, and the papers' ablations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import torch
from tqdm import tqdm

from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.figures import Calls
from stresslens_exporters.own.fitting import LEARNERS, SampleCache, train_network
from stresslens_exporters.own.learner import Learner
from stresslens_exporters.own.plan import Part, Plan
from stresslens_exporters.own.run import Run
from stresslens_models.arrays import Floats


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, ...]
    model: Calls
    baseline: Calls  # It always answers with the training people's commonest class.
    unscored: int  # The number of test rows to which the model gave no score.


def evaluate(run: Run) -> Evaluation:
    learner = LEARNERS[run.plan.model](run)
    predict, test = learner.predictor(run.trained), learner.entries("test")
    given = [(entry, predict(entry)) for entry in tqdm(test, "testing", leave=False)]
    scored = [(entry, chances) for entry, chances in given if chances is not None]
    model = _calls(learner, [entry for entry, _ in scored], np.array([each for _, each in scored]))
    truths = [learner.class_index(entry) for entry in learner.entries("train")]
    shares = np.bincount(truths, minlength=len(learner.labels)) / len(truths)
    baseline = replace(model, probabilities=np.tile(shares, (len(scored), 1)).astype(np.float32))
    return Evaluation(learner.labels, model, baseline, len(test) - len(scored))


def ablations(run: Run, strides: Sequence[int]) -> dict[str, Calls]:
    """Fit each variant as the run was fitted, and test it and the run itself in PyTorch."""
    plans: dict[str, Plan] = {}
    if run.plan.model == "fuse":
        plans = {
            f"stride {s}": replace(run.plan, stride=s) for s in sorted({*strides, run.plan.stride})
        }
    if run.plan.model == "stg_tcn":
        plans = {"full model": run.plan}
        plans |= {f"without {part}": replace(run.plan, without=part) for part in get_args(Part)}
    found = {}
    for name, plan in plans.items():
        variant = replace(run, record=run.record.model_copy(update={"plan": plan}))
        learner = LEARNERS[plan.model](variant)
        work = run.path if plan == run.plan else run.path / "ablations" / name.replace(" ", "-")
        network, _ = train_network(learner, work)
        with TemporaryDirectory(dir=run.path) as scratch:
            test = SampleCache.write(learner, "test", Path(scratch))
            chances = test.logits(learner, network).softmax(dim=1)
        sums = torch.zeros(len(test.entries), chances.shape[1])
        sums.index_add_(0, test.entry_indices, chances)
        means = sums / sums.sum(dim=1, keepdim=True)
        found[name] = _calls(learner, test.entries, means.numpy())
    return found


def _calls(learner: Learner, entries: Sequence[Entry], probabilities: Floats) -> Calls:
    classes = np.array([learner.class_index(entry) for entry in entries])
    return Calls(np.array([entry.person for entry in entries]), classes, probabilities)
