"""How the label and its signs appear in the tables and at the terminal."""

import csv
import io
from dataclasses import replace

import pytest

from stresslens.outputs.tables import (
    ENCODING,
    frame_columns,
    summary_columns,
    summary_rows,
    timeline_csv,
)
from stresslens.outputs.text import as_text_summary
from stresslens.schema import Analysis, Person, Signs, Stress, TimelineEntry
from tests.media import ROOT, astronaut, write_photo
from tests.service.calls import stresslens

WORRIED = "I can't stop worrying about the rent, and I lie awake every night."
(FORMAT_1,) = (ROOT / "tests" / "jobs" / "format_1").rglob("result.json")


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode(ENCODING))))


@pytest.fixture(scope="module")
def analysis(run, clip):
    return run(clip)


def test_the_frame_table_says_why_a_frame_has_no_face(analysis):
    timeline = [analysis.timeline[0], TimelineEntry(0.1, None, None, "too_dark")]
    table = rows(timeline_csv(replace(analysis, timeline=timeline)))
    assert [row["reason"] for row in table] == ["", "too_dark"]


def test_released_columns_keep_their_places():
    assert frame_columns("path").index("path") == 31
    summary = summary_columns("fps", "error", "path")
    assert (summary.index("anger"), summary.index("path")) == (10, 64)


def test_tables_without_the_new_columns_are_resumed_and_gain_the_signs(tmp_path):
    old = {
        "files.csv": summary_columns("fps", "error", "path"),
        "frames.csv": frame_columns("path"),
    }
    for name, columns in old.items():
        with (tmp_path / name).open("w", encoding=ENCODING, newline="") as file:
            writer = csv.DictWriter(file, columns[: columns.index("path") + 1])
            writer.writeheader()
            writer.writerow({"source": "old.jpg", "path": "/old.jpg"} | {columns[1]: "0"})
    write_photo(tmp_path / "new.jpg", astronaut())
    options = ("--summary", "files.csv", "--csv", "frames.csv", "--text", WORRIED)
    printed = stresslens("analyze", "new.jpg", *options, cwd=tmp_path).stdout
    assert "not a diagnosis), set by the words" in printed

    before, after = rows((tmp_path / "files.csv").read_bytes())
    assert (before["source"], before["sign"], before["sign_face"]) == ("old.jpg", "", "")
    assert (after["sign"], after["sign_words"]) == ("words", after["score"])
    assert float(after["sign_face"]) < 0.4
    assert after["sign_voice"] == after["sign_pulse"] == after["sign_behaviour"] == ""
    frames = rows((tmp_path / "frames.csv").read_bytes())
    assert [(row["source"], row["reason"]) for row in frames] == [("old.jpg", ""), ("new.jpg", "")]


def test_a_stored_result_from_before_the_signs_still_makes_tables_and_text():
    old = Analysis.from_json(FORMAT_1.read_bytes())
    assert (old.stress.sign, old.explanation.signs) == (None, Signs())
    (summary,) = summary_rows(old)
    assert (summary["label"], summary["sign"], summary["sign_face"]) == ("low", None, None)
    assert [row["reason"] for row in rows(timeline_csv(old))] == [""]
    assert "low (0.01: an estimate of visible distress, not a diagnosis)\n" in as_text_summary(old)


def test_the_terminal_names_the_sign_and_the_share_of_usable_face(analysis):
    printed = as_text_summary(analysis)
    for text in ("set by the face", "signs     face 0.0", "usable face: 100%"):
        assert text in printed
    assert "confidence" not in printed
    assert "track" not in printed


def test_the_terminal_names_the_track_and_a_still_picture(analysis):
    video = replace(analysis.video, track=1, tracks=3)
    people = [*analysis.people, Person(1, 1.0, (0, 0, 50, 50), still=True)]
    printed = as_text_summary(replace(analysis, video=video, people=people))
    assert "track 1 (of 0 to 2)" in printed
    assert printed.count("a still picture") == 1 + analysis.people[0].still


def test_a_capped_score_is_not_rounded_up_into_the_next_label(analysis):
    capped = Stress("moderate", 0.6999, None, None, "behaviour")
    assert "moderate (0.69:" in as_text_summary(replace(analysis, stress=capped))
