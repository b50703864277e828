import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens.methods.text_behaviour import TextBehaviourResult
from stresslens.options import Behaviour
from stresslens_models.behaviour import FIELDS

# Each field's usual values, where the network is steepest, and then all that it may hold.
VALUES = {
    "sleep_hours": st.floats(5, 9) | st.floats(0, 24),
    "sleep_quality": st.floats(1, 10),
    "activity_minutes": st.floats(20, 100) | st.floats(0, 1440),
    "heart_rate": st.floats(60, 90) | st.floats(20, 250),
    "steps": st.floats(2000, 12_000) | st.floats(0, 200_000),
}
DAYS = st.fixed_dictionaries(VALUES) | st.fixed_dictionaries(
    {"sleep_hours": VALUES["sleep_hours"]},
    optional={field: VALUES[field] for field in FIELDS[1:]},
)


def day(*values):
    return dict(zip(FIELDS, values, strict=True))


def test_the_model_reads_every_field_that_a_user_can_give():
    assert set(FIELDS) == set(Behaviour.model_fields)


def test_a_rested_athlete_is_low(of_day):
    assert of_day(**day(11, 10, 240, 45, 30_000)).scores.label == "low"


def test_a_sleepless_day_with_a_racing_heart_is_high(of_day):
    assert of_day(**day(3, 2, 0, 110, 500)).scores.label == "high"


@pytest.mark.parametrize("field", FIELDS)
@given(rest=DAYS, data=st.data())
def test_a_worse_value_never_lowers_the_score(of_day, field, rest, data):
    less, more = sorted(data.draw(VALUES[field]) for _ in range(2))
    better, worse = (less, more) if field == "heart_rate" else (more, less)
    calmer, tenser = (of_day(**rest | {field: value}).scores.behaviour for value in (better, worse))
    assert 0 <= calmer <= tenser <= 1


@pytest.mark.parametrize(
    ("field", "worse"), [("sleep_hours", 5), ("sleep_quality", 4), ("heart_rate", 90)]
)
def test_sleep_and_heart_rate_each_move_the_score(of_day, field, worse):
    usual = day(7.5, 8, 45, 68, 7000)
    assert of_day(**usual | {field: worse}).scores.score > of_day(**usual).scores.score + 0.05


def test_a_day_in_bed_earns_no_more_than_a_long_night(of_day):
    assert of_day(**day(23, 4, 30, 90, 4000)) == of_day(**day(9, 4, 30, 90, 4000))


def test_sleep_alone_is_enough(of_day):
    assert of_day(sleep_hours=4, sleep_quality=3).scores.label == "high"
    assert of_day(sleep_hours=8.5, sleep_quality=9).scores.label == "low"


@pytest.mark.parametrize("given", [{}, {"steps": 0}, {"heart_rate": 95, "activity_minutes": 10}])
def test_a_day_without_sleep_gets_a_reason_and_no_score(of_day, given):
    assert of_day(**given) == TextBehaviourResult(None, None, "too_little_behaviour")
