"""The test that a fitted behaviour model must pass, on unseen people, to count in the label."""

from dataclasses import dataclass

import numpy as np

from stresslens.labels import stress_with_label
from stresslens_exporters.own.figures import Calls
from stresslens_models.manifest import Reach

MIN_CALM_LOW = 0.95
# With four people, a useless model ranks every one's days the right way round once in 16 tries.
MIN_PEOPLE = 5
# With fewer days, one false alarm in twenty could not show.
MIN_CALM_DAYS = 20


@dataclass(frozen=True)
class ReachTest:
    """`calm_low` is the share of a person's calm days that are `low`, averaged over people."""

    reach: Reach
    calm_low: float | None
    finding: str


def earned_reach(unseen: Calls, highest: Reach) -> ReachTest:
    """Test the model. It may not exceed `highest`, the highest label in its training data."""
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
