"""What a behaviour model must show on unseen people before it counts in the label."""

import numpy as np
import pytest

from stresslens_exporters.own import figures
from stresslens_exporters.own.evaluating import earned_reach
from stresslens_exporters.own.figures import Calls


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(figures, "RESAMPLES", 40)


def calls(calm_scores, stressed_score):
    """`calm_scores` has a list for each person, who also has one stressed day."""
    rows = [(str(n), 0, score) for n, scores in enumerate(calm_scores) for score in scores]
    rows += [(str(n), 1, stressed_score) for n in range(len(calm_scores))]
    people, truth, scores = map(np.array, zip(*rows, strict=True))
    return Calls(people, truth, np.stack([1 - scores, scores], axis=1).astype(np.float32))


@pytest.mark.parametrize(("alarms", "reach"), [(0, "high"), (1, "high"), (2, "none")])
def test_one_false_alarm_in_twenty_is_the_most_allowed(alarms, reach):
    calm = [[0.45 if person < alarms else 0.1, 0.1, 0.1, 0.1] for person in range(5)]
    tested = earned_reach(calls(calm, 0.9), "high")
    assert (tested.reach, tested.calm_low) == (reach, 1 - alarms / 20)


def test_a_person_with_many_days_does_not_hide_anothers_false_alarms():
    tested = earned_reach(calls([[0.1] * 100, [0.1], [0.1], [0.1], [0.5]], 0.9), "high")
    assert (tested.reach, tested.calm_low) == ("none", 0.8)


def test_a_model_that_calls_everyone_calm_earns_nothing():
    tested = earned_reach(calls([[0.1] * 4] * 5, 0.1), "high")
    assert (tested.reach, tested.calm_low) == ("none", 1)


@pytest.mark.parametrize("calm", [[[0.1] * 9] * 4, [[0.1] * 3] * 6], ids=["people", "days"])
def test_too_small_a_test_earns_nothing(calm):
    tested = earned_reach(calls(calm, 0.9), "high")
    assert tested.reach == "none"
    assert "The test needs" in tested.finding
