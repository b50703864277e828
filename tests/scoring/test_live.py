"""What keeps a stream readable and its memory bounded."""

import gc
import io
import math
import pickle
import weakref
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stresslens import stream as stream_module
from stresslens.downsampled import DownsampledList
from stresslens.faces.extractor import Observation
from stresslens.media.picture import Picture
from stresslens.media.recording import Frame
from stresslens.options import AnalysisOptions, TimeRange
from stresslens.schema import TimelineEntry
from stresslens.scoring import person as person_module
from stresslens.scoring.frames import FrameScorer, ScoredFrame
from stresslens.scoring.people import Timeline
from stresslens.scoring.person import PersonScorer
from stresslens.scoring.span import Span
from stresslens.stream import Smoother, Stream
from tests.media import astronaut, encoded, man, scenery

steps = st.lists(
    st.tuples(st.integers(1, 2000), st.none() | st.floats(0, 1)), min_size=1, max_size=300
)


def aligned(models, image):
    return models.face_extractor()(Frame(0, Picture.of(image))).people[0]


@pytest.fixture(scope="module")
def frames(models):
    """Makes frames of one real face, with the given lengths and scores."""
    seen = Observation(0, aligned(models, astronaut()))
    ((_, face),) = FrameScorer(models.emotion, models.scoring).score([seen])

    def made(lengths_and_scores):
        t_ms = 0
        for length_ms, score in lengths_and_scores:
            values = [(score, face.emotions), *face.values[1:]]
            shown = "no_face" if score is None else face._replace(stress=score, values=values)
            yield ScoredFrame(t_ms / 1000, (t_ms := t_ms + length_ms) / 1000, shown)

    return made


@given(st.integers(0, 500), st.integers(2, 40))
def test_a_thinned_sequence_is_even_bounded_and_spans_the_whole(count, limit):
    thinned = DownsampledList(limit)
    for index in range(count):
        thinned.add(index)
    assert min(count, limit // 2) <= len(thinned.items) <= limit
    assert len({b - a for a, b in pairwise(thinned.items)}) <= 1
    if count > 1:
        assert (thinned.items[0], thinned.count) == (0, count)
        assert count - thinned.items[-1] <= thinned.items[1]


@given(steps)
def test_a_smoothed_score_stays_within_the_scores_so_far(gaps_and_scores):
    smooth, seen, t_s = Smoother(), [], 0
    for gap_ms, score in gaps_and_scores:
        value = smooth(t_s := t_s + gap_ms / 1000, score)
        if score is None:
            assert value is None
        else:
            seen.append(score)
            assert min(seen) - 1e-4 <= value <= max(seen) + 1e-4


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_smoothing_takes_a_second_at_any_frame_rate(fps):
    smooth = Smoother()
    values = [smooth(index / fps, float(index > 0)) for index in range(fps + 1)]
    assert values[-1] == pytest.approx(1 - np.exp(-1), abs=1e-3)


@given(steps)
def test_windows_tile_the_time_and_their_weighted_mean_is_the_whole(models, frames, shown):
    span = Span(models.scoring)
    for frame in frames(shown * 3):
        span.add(frame)
    span.close_window()
    assert all(a.end_s == b.start_s == a.start_s + 120 for a, b in pairwise(span.windows))
    scored, stress = [window for window in span.windows if window.face_s], span.result().stress
    if scored:
        mean = np.average([w.stress.score for w in scored], weights=[w.face_s for w in scored])
        assert stress.score == pytest.approx(mean, abs=2e-4)
    else:
        assert stress.label == "unknown"


@given(st.lists(st.tuples(st.integers(1, 300_000), st.just(0.5)), min_size=1, max_size=4))
def test_a_frame_counts_in_full_however_many_windows_it_spans(models, frames, shown):
    span = Span(models.scoring)
    for frame in frames(shown):
        span.add(frame)
    span.close_window()
    assert span.totals.seen.face_s == pytest.approx(frame.end_s)
    assert len(span.windows) == math.ceil(frame.end_s / 120)
    assert all(w.face_s == pytest.approx(w.end_s - w.start_s, abs=2e-3) for w in span.windows)


def test_a_stretch_has_the_same_numbers_as_a_window_a_live_window_and_a_baseline(models):
    faces = [aligned(models, astronaut()), aligned(models, man()), "no_face"]
    person = PersonScorer(models.emotion, models.scoring, live=True)
    person.set_baseline(TimeRange(start_s=120, end_s=240))
    person.add([Observation(0.7 * index, faces[index // 9 % 3]) for index in range(345)])
    live = person.latest_window(240.8)
    person.finish(241)
    assert live == person.recording.windows[1]
    assert (person.profile.stress, person.profile.face_s) == (live.stress.score, live.face_s)


@given(st.lists(st.integers(0, 9), max_size=200), st.integers(9, 60))
def test_a_timeline_holds_a_bounded_number_of_faces_evenly(faces_by_frame, face_limit):
    timeline = Timeline(face_limit=face_limit)
    for index, faces in enumerate(faces_by_frame):
        timeline.add({person: TimelineEntry(index, None, person) for person in range(-1, faces)})
    kept = [moment.t_s for moment in timeline.of(0)]
    assert len({b - a for a, b in pairwise(kept)}) <= 1
    assert sum(faces_by_frame[index] for index in kept) <= 2 * face_limit
    assert [moment.stress == 3 for moment in timeline.of(3)] == [
        faces_by_frame[i] > 3 for i in kept
    ]


@pytest.mark.parametrize("gap_s", [0, 3, 200])
def test_a_streams_state_stops_growing_and_is_freed_at_once(models, monkeypatch, gap_s):
    monkeypatch.setattr(stream_module, "MAX_TIMELINE", 8)
    monkeypatch.setattr(person_module, "MAX_STREAM_WINDOWS", 4)
    images = [encoded(astronaut())] * 9 + [encoded(scenery())]
    shared = {id(each) for each in (models, *vars(models).values())}

    def size(stream):
        class Counter(pickle.Pickler):
            def persistent_id(self, value):
                return 0 if id(value) in shared or type(value).__module__.startswith("av") else None

        Counter(file := io.BytesIO()).dump(stream)
        return file.tell()

    stream, sizes = Stream(models, AnalysisOptions()), []
    for index in range(160):
        stream.push(images[index % 10], index * gap_s)
        sizes.append(size(stream))
    assert max(sizes[80:]) < 1.1 * max(sizes[:80])
    assert stream.result().video.frames_analysed == 160

    gc.disable()
    try:
        reference = weakref.ref(stream)
        del stream
        assert reference() is None
    finally:
        gc.enable()
