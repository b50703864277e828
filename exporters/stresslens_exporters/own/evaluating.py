"""Testing a run on unseen people: its figures, the papers' ablations, and its reach."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import torch
from tqdm import tqdm

from stresslens.labels import stress_with_label
from stresslens_exporters.own.entries import Entry
from stresslens_exporters.own.figures import Calls
from stresslens_exporters.own.fitting import LEARNERS, SampleCache, train_network
from stresslens_exporters.own.learner import Learner
from stresslens_exporters.own.plan import Part, Plan
from stresslens_exporters.own.run import Run
from stresslens_models.arrays import Floats
from stresslens_models.manifest import Reach

MIN_CALM_LOW = 0.95
# With four people, a useless model ranks every one's days the right way round once in 16 tries.
MIN_PEOPLE = 5
# With fewer days, one false alarm in twenty could not show.
MIN_CALM_DAYS = 20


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


@dataclass(frozen=True)
class ReachTest:
    """`calm_low` is the share of a person's calm days that are `low`, averaged over people."""

    reach: Reach
    calm_low: float | None
    finding: str


def earned_reach(unseen: Calls, highest: Reach) -> ReachTest:
    """Decide whether a behaviour model counts in the label, up to its `highest` training label."""
    calm = unseen.truth == 0
    people = min(len(np.unique(unseen.people[rows])) for rows in (calm, ~calm))
    if people < MIN_PEOPLE or calm.sum() < MIN_CALM_DAYS:
        return _failed(
            None,
            f"The test needs {MIN_CALM_DAYS} calm days, and {MIN_PEOPLE} people for each of calm "
            f"and stressed days. The test split has {calm.sum()} and {people}.",
        )
    low = np.array(
        [stress_with_label(s).label == "low" for s in unseen.probabilities[:, 1].tolist()]
    )
    each = [low[calm & (unseen.people == name)].mean() for name in np.unique(unseen.people[calm])]
    calm_low, auc = round(float(np.mean(each)), 4), unseen.figures()["auc"]
    measured = (
        f"On the test people it leaves {calm_low:.1%} of calm days low, where {MIN_CALM_LOW:.0%} "
        f"is needed. The 95% interval of its AUC starts at {auc.low:.2f}, and must lie above 0.5."
    )
    if calm_low < MIN_CALM_LOW or auc.low <= 0.5:
        return _failed(calm_low, measured)
    finding = f"This model counts in the label, and can reach {highest}. {measured}"
    return ReachTest(highest, calm_low, finding)


def _failed(calm_low: float | None, why: str) -> ReachTest:
    return ReachTest("none", calm_low, f"This model has no part in the label. {why}")
