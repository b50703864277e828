from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.methods.text_behaviour import TextBehaviour, TextBehaviourResult, fuse
from stresslens.options import Behaviour, SelfReport

SCORES = st.integers(0, 10_000).map(lambda n: n / 10_000) | st.sampled_from([0.3999, 0.4, 0.5, 0.7])
RESTED = Behaviour(sleep_hours=8.5, sleep_quality=9)


@pytest.mark.parametrize(
    "expected",
    [
        TextBehaviour(0.05, 0.8, 0.0588, 0.7559, "high"),
        TextBehaviour(0.33, 0.8, 0.292, 0.6627, "moderate"),
        TextBehaviour(0.0, 0.0, 0.0, 0.0, "low"),
        TextBehaviour(0.4, None, 1.0, 0.4, "moderate"),
        TextBehaviour(0.0, None, 1.0, 0.0, "low"),
        TextBehaviour(None, 0.7, 0.0, 0.7, "high"),
    ],
)
def test_fusion_follows_the_paper(expected):
    assert fuse(expected.text, expected.behaviour) == expected


@given(SCORES, SCORES)
def test_the_fused_score_lies_between_its_inputs(text, behaviour):
    assert min(text, behaviour) <= fuse(text, behaviour).score <= max(text, behaviour)


def test_nothing_given_has_no_score_and_needs_no_reason(scorer):
    assert scorer(SelfReport()) == TextBehaviourResult(None, None, None)


def test_both_inputs_are_scored_as_each_is_alone(scorer, of_text):
    text, behaviour = "My rent is late and I am panicking", scorer(SelfReport(behaviour=RESTED))
    both = scorer(SelfReport(text=text, behaviour=RESTED))
    assert both == TextBehaviourResult(fuse(of_text(text), behaviour.scores.behaviour), None, None)


def test_an_input_that_cannot_be_scored_leaves_the_other(scorer):
    alone = scorer(SelfReport(behaviour=RESTED)).scores
    assert scorer(SelfReport(text="???", behaviour=RESTED)) == TextBehaviourResult(
        alone, "no_words", None
    )


def test_threads_sharing_a_scorer_get_the_same_results(scorer):
    contexts = [SelfReport(text="I am worried. " * n, behaviour=RESTED) for n in range(1, 17)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(scorer, contexts)) == list(map(scorer, contexts))
