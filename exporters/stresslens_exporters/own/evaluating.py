"""`stresslens-train evaluate`: the served file on the test people, and the papers' ablations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import torch
from tqdm import tqdm

from stresslens_exporters.learners import learner_for
from stresslens_exporters.learners.learner import Learner
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.figures import Calls
from stresslens_exporters.own.fitting import entries_for, learned, logits_of, stocked
from stresslens_exporters.own.plan import Part, Plan
from stresslens_exporters.own.run import Run
from stresslens_models.arrays import Floats


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, ...]
    model: Calls
    baseline: Calls  # always the training people's commonest class
    unscored: int  # test rows that the served model gave no score


def evaluate(run: Run) -> Evaluation:
    learner = learner_for(run)
    served, test = learner.served(run.trained), entries_for(learner, "test")
    given = [(entry, served(entry)) for entry in tqdm(test, "testing", leave=False)]
    scored = [(entry, chances) for entry, chances in given if chances is not None]
    model = _calls(learner, [entry for entry, _ in scored], np.array([each for _, each in scored]))
    truths = [learner.truth(entry) for entry in entries_for(learner, "train")]
    shares = np.bincount(truths, minlength=len(learner.labels)) / len(truths)
    baseline = replace(model, probabilities=np.tile(shares, (len(scored), 1)).astype(np.float32))
    return Evaluation(learner.labels, model, baseline, len(test) - len(scored))


def ablations(run: Run, strides: Sequence[int]) -> dict[str, Calls]:
    """Each is fitted as the run was, resumably, and tested in PyTorch, as is the run itself."""
    plans: dict[str, Plan] = {}
    if run.plan.model == "fuse":
        plans = {
            f"stride {s}": replace(run.plan, stride=s) for s in sorted({*strides, run.plan.stride})
        }
    if run.plan.model == "stg_tcn":
        plans = {"whole": run.plan}
        plans |= {f"without {part}": replace(run.plan, without=part) for part in get_args(Part)}
    found = {}
    for name, plan in plans.items():
        learner = learner_for(replace(run, record=run.record.model_copy(update={"plan": plan})))
        work = run.path if plan == run.plan else run.path / "ablations" / name.replace(" ", "-")
        network, _ = learned(learner, work)
        with TemporaryDirectory(dir=run.path) as scratch:
            stock = stocked(learner, "test", Path(scratch))
            chances = logits_of(learner, network, stock).softmax(dim=1)
        sums = torch.zeros(len(stock.entries), chances.shape[1]).index_add(
            0, stock.of_entry, chances
        )
        means = sums / sums.sum(dim=1, keepdim=True)
        found[name] = _calls(learner, stock.entries, means.numpy())
    return found


def _calls(learner: Learner, entries: Sequence[Entry], probabilities: Floats) -> Calls:
    people = np.array([entry.person for entry in entries])
    return Calls(people, np.array([learner.truth(entry) for entry in entries]), probabilities)
