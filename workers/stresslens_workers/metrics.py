"""One process's Prometheus metrics. Their names are public: see docs/operations.md."""

from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stresslens.models import Setup
from stresslens.schema import Label, Video

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800, 3600)
MODEL_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, *SECONDS[:8])
TENTHS = tuple(tenth / 10 for tenth in range(11))


class Metrics:
    def __init__(self, setup: Setup) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="stresslens", registry=self.registry)
        gauge = partial(Gauge, namespace="stresslens", registry=self.registry)
        histogram = partial(Histogram, namespace="stresslens", registry=self.registry)

        self.requests = counter("http_requests", "Requests.", ["method", "route", "status"])
        self.request_seconds = histogram(
            "http_request_seconds", "Time to answer.", ["method", "route"], buckets=SECONDS
        )
        self.stage_seconds = histogram(
            "stage_seconds", "Time in each stage.", ["stage"], buckets=SECONDS
        )
        self._model_seconds = histogram(
            "model_seconds", "Time for one run of a model.", ["model"], buckets=MODEL_SECONDS
        )
        self.frames = counter("frames", "Frames analysed or dropped.", ["source", "outcome"])
        self.streams_open = gauge("streams_open", "Open streams.")
        self.jobs_open = gauge("jobs_open", "Open jobs in the whole store.", ["stage", "state"])
        self.oldest_queued = gauge("oldest_queued_job_seconds", "The longest wait.", ["stage"])
        self.jobs = counter("jobs", "Jobs that this process ended.", ["outcome"])
        self._coverage = histogram(
            "face_coverage", "The share of a recording with a face.", buckets=TENTHS
        )
        self.labels = counter("labels", "Results by their label.", ["label"])
        self.dependency_up = gauge("dependency_up", "1 if it can be used.", ["dependency"])
        models = gauge("model_info", "The models in use.", ["model", "version", "device"])

        for name, version in setup.models.versions.items():
            models.labels(name, version, setup.device_of(name)).set(1)
        # A rate misses the first event of a series that did not start at zero.
        for label in get_args(Label):
            self.labels.labels(label)
        for outcome in ("done", "failed", "cancelled"):
            self.jobs.labels(outcome)
        for series in (("file", "analysed"), ("stream", "analysed"), ("stream", "dropped")):
            self.frames.labels(*series)

    def ran(self, model: str, *runs_s: float) -> None:
        series = self._model_seconds.labels(model)
        for seconds in runs_s:
            series.observe(seconds)

    def concluded(self, label: Label, video: Video, *, streamed: bool = False) -> None:
        self.labels.labels(label).inc()
        self._coverage.observe(video.face_coverage)
        # A stream's frames are counted as they come.
        if not streamed:
            self.frames.labels("file", "analysed").inc(video.frames_analysed)
