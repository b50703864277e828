import pytest

from stresslens.methods.text_behaviour import TextBehaviourScorer
from stresslens.options import Behaviour, SelfReport
from stresslens_models.folder import ModelFolder


@pytest.fixture(scope="package")
def scorer():
    return TextBehaviourScorer(ModelFolder.find("text"), ModelFolder.find("behaviour"))


@pytest.fixture(scope="package")
def of_text(scorer):
    return lambda text: scorer(SelfReport(text=text)).scores.text


@pytest.fixture(scope="package")
def of_day(scorer):
    return lambda **day: scorer(SelfReport(behaviour=Behaviour(**day)))
