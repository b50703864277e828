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

from stresslens import live
from stresslens.downsampled import DownsampledList
from stresslens.options import AnalysisOptions, SelfReport
from stresslens.schema import TimelineEntry
from stresslens.scoring.people import Timeline
from stresslens.scoring.reader import Features, Reading
from stresslens.scoring.rolling import Rolling, Smoother
from stresslens.scoring.tally import Tally
from stresslens.signals.trace import Sample
from tests.media import astronaut, encoded, scenery

SAMPLE = Sample(0, np.ones((4, 3), "f4"), 0.3, (0, 0, 0))
FEATURES = Features(
    np.full(8, 1 / 8, "f4"), np.ones(128, "f4"), astronaut()[90:138, 136:184], 1, SAMPLE
)
steps = st.lists(
    st.tuples(st.integers(1, 2000), st.none() | st.floats(0, 1)), min_size=1, max_size=300
)


def readings(gaps_and_scores):
    t_ms = 0
    for gap_ms, score in gaps_and_scores:
        yield Reading(
            TimelineEntry(t_ms / 1000, None, score), "no_face" if score is None else FEATURES
        )
        t_ms += gap_ms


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
    smooth, seen = Smoother(), []
    for reading in readings(gaps_and_scores):
        score = reading.moment.stress
        value = smooth(reading.moment.t_s, score)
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
def test_windows_tile_the_time_and_their_weighted_mean_is_the_whole(models, gaps_and_scores):
    tally, rolling = Tally(models.scorer), Rolling(models.scorer)
    for reading, following in pairwise(readings(gaps_and_scores * 3)):
        start_s, end_s = reading.moment.t_s, following.moment.t_s
        tally.add(reading, start_s, end_s)
        rolling.add(reading, start_s, end_s)
        if end_s % 5 < 0.2:
            window = rolling.window(end_s)
            assert window.end_s % 5 == 0
            assert window.face_s <= window.end_s - window.start_s <= 120
    tally.finish()
    assert all(a.end_s == b.start_s == a.start_s + 120 for a, b in pairwise(tally.windows))
    scored = [window for window in tally.windows if window.face_s]
    stress, _ = models.scorer.conclude(tally.scored)
    if scored:
        mean = np.average([w.stress.score for w in scored], weights=[w.face_s for w in scored])
        assert stress.score == pytest.approx(mean, abs=2e-4)
    else:
        assert stress.label == "unknown"


@given(st.lists(st.tuples(st.integers(1, 300_000), st.just(0.5)), min_size=2, max_size=5))
def test_a_frame_counts_in_full_however_many_windows_it_spans(models, gaps_and_scores):
    tally = Tally(models.scorer)
    for reading, following in pairwise(readings(gaps_and_scores)):
        tally.add(reading, reading.moment.t_s, following.moment.t_s)
    tally.finish()
    assert tally.seen.face_s == pytest.approx(following.moment.t_s)
    assert len(tally.windows) == math.ceil(following.moment.t_s / 120)
    assert all(w.face_s == pytest.approx(w.end_s - w.start_s, abs=2e-3) for w in tally.windows)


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
    monkeypatch.setattr(live, "MAX_TIMELINE", 8)
    monkeypatch.setattr(live, "MAX_WINDOWS", 4)
    images = [encoded(astronaut())] * 9 + [encoded(scenery())]
    shared = {id(each) for each in (models, *vars(models).values())}

    def size(stream):
        class Counter(pickle.Pickler):
            def persistent_id(self, value):
                return 0 if id(value) in shared or type(value).__module__.startswith("av") else None

        Counter(file := io.BytesIO()).dump(stream)
        return file.tell()

    stream, sizes = live.Live(models, AnalysisOptions()), []
    for index in range(160):
        stream.push(images[index % 10], index * gap_s)
        sizes.append(size(stream))
    assert max(sizes[80:]) < 1.1 * max(sizes[:80])
    assert stream.finish(SelfReport()).video.frames_analysed == 160

    gc.disable()
    try:
        reference = weakref.ref(stream)
        del stream
        assert reference() is None
    finally:
        gc.enable()
