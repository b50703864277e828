"""For each model: how it reads an imported example, starts, and is exported and served."""

from stresslens_exporters.learners.behaviour import BehaviourLearner
from stresslens_exporters.learners.emotion import EmotionLearner
from stresslens_exporters.learners.learner import Learner
from stresslens_exporters.learners.text import TextLearner
from stresslens_exporters.learners.video import FuseLearner, StgTcnLearner
from stresslens_exporters.own.run import Run


def learner_for(run: Run) -> Learner:
    match run.plan.model:
        case "fuse":
            return FuseLearner(run)
        case "stg_tcn":
            return StgTcnLearner(run)
        case "emotion":
            return EmotionLearner(run)
        case "text":
            return TextLearner(run)
        case "behaviour":
            return BehaviourLearner(run)
