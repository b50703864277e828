"""One recording, from file to Analysis."""

from itertools import islice

from workers.analysis import Analysis
from workers.choices import Choices
from workers.context import Context
from workers.jobs.conclusion import conclude
from workers.jobs.ingest import Ingestion, Progress, Task, ingest
from workers.jobs.overall import Said
from workers.models import Models
from workers.scoring.panel import Panel
from workers.scoring.subject import Subject
from workers.scoring.tally import Tally
from workers.scoring.timeline import Timeline


def analyse(task: Task, models: Models, progress: Progress | None = None) -> Analysis:
    with ingest(task, models, progress) as ingestion:
        return score(ingestion, task.source, task.context, task.choices, models)


def score(
    ingestion: Ingestion, source: str, context: Context, choices: Choices, models: Models
) -> Analysis:
    """The second half of an analysis."""
    nobody = Subject(models.emotion, models.scorer, Tally(models.scorer))
    panel = Panel(nobody, choices, Timeline())
    while batch := list(islice(ingestion.scenes, models.emotion.batch)):
        panel.add(batch)
    facts = ingestion.facts()
    panel.finish(facts.duration_s)
    return conclude(source, facts, Said(context, models), panel, models.scorer)
