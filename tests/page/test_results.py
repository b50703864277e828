"""Results as the page draws them: signs, held frames, a late picture, and old stored results."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from stresslens.labels import HIGH_FROM, MODERATE_FROM
from stresslens.outputs.tables import timeline_csv
from stresslens.schema import Analysis
from stresslens_service.report import head, result_line
from tests.media import ROOT, astronaut, write_video
from tests.page.browser import download, table, visit
from tests.page.test_upload_tab import upload
from tests.service.calls import post

(FORMAT_1,) = (ROOT / "tests" / "jobs" / "format_1").rglob("result.json")


@pytest.fixture
def analysis(server, clip):
    return post(server, clip).json()


def report(tmp_path, analysis):
    path = tmp_path / "report.html"
    path.write_text(head() + result_line("a", json.dumps(analysis).encode()), encoding="utf-8")
    return path.as_uri()


def with_scores(analysis, scores, duration_s):
    """Replace the timeline with `scores`, which maps each entry's time to its score."""
    face = analysis["timeline"][0]["face"] | {"eye_openness": None}
    timeline = [
        {
            "t_s": t_s,
            "stress": score,
            "face": score and face,
            "reason": None if score else "no_face",
        }
        for t_s, score in scores.items()
    ]
    return analysis | {
        "timeline": timeline,
        "video": analysis["video"] | {"duration_s": duration_s},
    }


def corners(page, path, duration_s):
    """Return the time and score at each corner of a path in the chart."""
    band = page.locator(".band[data-level=low]")
    left, top, width, height = (float(band.get_attribute(n)) for n in ("x", "y", "width", "height"))
    found = []
    for command, numbers in re.findall(r"([MLH])([\d. ]+)", page.locator(path).get_attribute("d")):
        x, *y = map(float, numbers.split())
        score = found[-1][1] if command == "H" else MODERATE_FROM * (top + height - y[0]) / height
        found.append((round(duration_s * (x - left) / width, 1), round(score, 2)))
    return found


def test_a_held_frame_is_drawn_flat_and_to_the_end(browser, analysis, tmp_path):
    held = with_scores(analysis, {0: 0.1, 10: 0.9, 20: None, 25: 0.4}, 40)
    with visit(browser, report(tmp_path, held)) as page:
        expect(page.locator(".series")).to_be_visible()
        line = [(0, 0.1), (10, 0.1), (10, 0.9), (20, 0.9), (25, 0.4), (40, 0.4)]
        assert corners(page, ".series", 40) == line
        assert [t_s for t_s, _ in corners(page, ".gap", 40)] == [20, 25, 20]
        frames = [dict(row) for row in table(download(page, "CSV"))]
        assert [row["reason"] for row in frames] == ["", "", "no_face", ""]
        assert {row["eye_openness"] for row in frames} == {""}


def test_one_frame_that_lasts_has_a_chart(browser, analysis, tmp_path):
    with visit(browser, report(tmp_path, with_scores(analysis, {0: 0.8}, 10))) as page:
        expect(page.locator(".series")).to_be_attached()
        assert corners(page, ".series", 10) == [(0, 0.8), (10, 0.8)]
        levels = ["Low", f"Moderate {MODERATE_FROM}+", f"High {HIGH_FROM}+"]
        expect(page.locator(".scale span")).to_have_text(levels)


def test_smoothing_is_the_mean_over_a_second_of_what_was_on_screen(browser, server):
    rng = np.random.default_rng(0)
    lengths_ms = rng.choice([40, 100, 100, 300, 1000, 7000], 200)
    starts_ms = np.cumsum(lengths_ms) - lengths_ms
    scores = np.where(rng.random(200) < 0.2, np.nan, rng.random(200).round(4))
    timeline = [
        {"t_s": start / 1000, "stress": None if np.isnan(score) else score}
        for start, score in zip(starts_ms.tolist(), scores.tolist(), strict=True)
    ]
    with visit(browser, server.client.base_url) as page:
        found = page.evaluate(
            "given => import('/web/js/series.js').then(series => series.smoothed(...given))",
            [timeline, int(lengths_ms.sum()) / 1000],
        )
    on_screen = np.repeat(scores, lengths_ms)
    expected = [
        None if np.isnan(score) else np.nanmean(on_screen[max(middle - 500, 0) : middle + 500])
        for middle, score in zip(starts_ms + lengths_ms // 2, scores, strict=True)
    ]
    assert [each["stress"] for each in found] == pytest.approx(expected, abs=1e-4)


def test_the_player_allows_for_a_picture_that_starts_late(browser, server, analysis, tmp_path):
    late = with_scores(analysis, {0: 0.1, 1: None, 2: 0.1}, 3)
    late["video"]["start_s"] = 1.5
    with visit(browser, server.client.base_url) as page:
        page.route("**/v1/jobs/*", lambda route: with_result(route, late))
        upload(page, write_video(tmp_path / "a.webm", [astronaut()] * 45, codec="libvpx"))
        player, chart = page.locator("#upload video"), page.get_by_role("slider")
        outline = page.locator("#upload .stage rect")
        expect(player).to_have_js_property("readyState", 4)
        chart.press("ArrowRight")
        expect(player).to_have_js_property("currentTime", 2.5)
        expect(outline).to_be_hidden()
        player.evaluate("video => { video.currentTime = 1.8; }")
        expect(chart).to_have_attribute("aria-valuenow", "0.3")
        expect(outline).to_be_visible()
        player.evaluate("video => { video.currentTime = 0.5; }")
        expect(chart).to_have_attribute("aria-valuenow", "0.0")


def with_result(route, analysis):
    """Pass a job's request on to the server, and put `analysis` in place of its result."""
    if route.request.method != "GET":
        route.continue_()
        return
    job = route.fetch().json()
    route.fulfill(json=job | {"result": job.get("result") and analysis})


def test_a_still_picture_the_track_and_the_usable_face_are_named(browser, analysis, tmp_path):
    analysis["people"].append({"id": 1, "seen_s": 1, "box": [0, 0, 9, 9], "still": True})
    analysis["video"] |= {"track": 1, "tracks": 2}
    with visit(browser, report(tmp_path, analysis)) as page:
        for text in ("Not scored, a still picture", "Track1, of 0 to 1", "Usable face100%"):
            expect(page.locator("main")).to_contain_text(text)
        expect(page.get_by_text("Set by the face.")).to_be_visible()


def test_a_result_from_before_the_signs_still_opens(browser, tmp_path):
    with visit(browser, report(tmp_path, json.loads(FORMAT_1.read_bytes()))) as page:
        expect(page.locator(".label")).to_have_text("Low")
        expect(page.locator("main")).not_to_contain_text(re.compile("undefined|NaN|Set by|Sign:"))
        stored = Analysis.from_json(FORMAT_1.read_bytes())
        assert table(download(page, "CSV")) == table(timeline_csv(stored))


def test_behaviour_alone_says_why_it_has_no_label(browser, server):
    with visit(browser, server.client.base_url) as page:
        page.get_by_text("Add text and daily behaviour").click()
        page.get_by_label("Sleep, hours").fill("8")
        page.get_by_role("button", name="Score without a video").click()
        expect(page.locator("#score-result .label")).to_have_text("Unknown")
        expect(page.locator("#score-result")).to_contain_text("Behaviour alone is too weak")
