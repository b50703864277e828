import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.media import (
    CARPHONE,
    ROOT,
    astronaut,
    decode,
    man,
    scenery,
    shown,
    write_photo,
    write_video,
)
from tests.page.browser import download, expect_the_librarys_table, table, visit
from tests.service.calls import eventually, stresslens

MARKUP = "=<img src=x onerror=alert(1)><!--<script>,é.webm"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    images = [shown(frame)[:, :192] for frame in decode(CARPHONE)[1]]
    images += [scenery()[:144, :192]] * 20
    return write_video(tmp_path_factory.mktemp("video") / MARKUP, images, codec="libvpx")


def upload(page, path):
    page.get_by_role("tab", name="Upload").click()
    page.set_input_files("#file", path)


def test_an_upload_ends_in_a_label_a_chart_that_seeks_and_downloads(
    browser, server, video, tmp_path
):
    job = server.client.post("/v1/jobs", files={"video": (video.name, video.read_bytes())}).json()
    path = f"/v1/jobs/{job['id']}"
    analysis = eventually(lambda: server.client.get(path).json().get("result"))
    served = table(server.client.get(f"{path}/timeline.csv").content)
    server.client.delete(path)
    stresslens("analyze", MARKUP, "--csv", tmp_path / "cli.csv", cwd=video.parent)
    with visit(browser, server.client.base_url) as page:
        upload(page, video)
        expect(page.locator("#upload .label")).to_have_text(analysis["stress"]["label"].title())
        expect(page.locator("#upload-name")).to_have_text(MARKUP)
        expect(page.locator("#upload .series")).to_have_attribute(
            "d", re.compile(r"^M[^L]*(L[^L]+){39}$")
        )
        expect(page.locator("#upload .gap")).to_be_visible()
        for heading in ("Peak moments", "Methods"):
            expect(page.get_by_role("heading", name=heading)).to_be_visible()

        player, chart = page.locator("#upload video"), page.get_by_role("slider")
        expect(player).to_have_js_property("readyState", 4)
        tick = chart.get_by_text("0:05").bounding_box()
        chart.click(
            position={"x": tick["x"] + tick["width"] / 2 - chart.bounding_box()["x"], "y": 50}
        )
        assert player.evaluate("video => video.currentTime") == pytest.approx(5, abs=0.05)
        expect(page.locator("#upload .stage rect")).to_be_hidden()
        chart.press("Home")
        chart.press("ArrowRight")
        expect(player).to_have_js_property("currentTime", 1)
        expect(page.locator("#upload .stage rect")).to_be_visible()

        assert json.loads(download(page, "JSON")) == analysis
        assert table(download(page, "CSV")) == served == table((tmp_path / "cli.csv").read_bytes())
        eventually(lambda: not jobs(server))


def test_peaks_are_the_highest_moments_that_lie_apart(browser, server):
    scores = [0.0] * 300
    for start, height in [(20, 0.5), (100, 0.9), (112, 0.8), (200, 0.05)]:
        scores[start : start + 11] = [height] * 11
    scores[250:] = [None] * 50
    timeline = [{"t_s": index / 8, "stress": score} for index, score in enumerate(scores)]
    with visit(browser, server.client.base_url) as page:
        found = page.evaluate(
            "t => import('/web/js/series.js').then(series => series.peaks(series.smoothed(t), 37))",
            timeline,
        )
    assert [peak["stress"] for peak in found] == pytest.approx([0.9, 0.5])


def test_a_dropped_video_with_no_face_says_so(browser, server, tmp_path):
    content = write_video(tmp_path / "a.webm", [scenery()] * 10, codec="libvpx").read_bytes()
    with visit(browser, server.client.base_url) as page:
        files = page.evaluate_handle(
            """bytes => {
                const files = new DataTransfer();
                files.items.add(new File([new Uint8Array(bytes)], "a.webm"));
                return files;
            }""",
            list(content),
        )
        page.dispatch_event("main", "drop", {"dataTransfer": files})
        expect(page.locator("#upload .label")).to_have_text("Unknown")
        expect(page.get_by_text("No face was found.")).to_be_visible()
        expect(page.locator("#upload .score")).to_be_empty()
        expect_the_librarys_table(page)


def jobs(server):
    return server.client.get("/v1/jobs").json()["jobs"]


def test_progress_shows_and_cancelling_erases_the_job(browser, server, long_clip):
    with visit(browser, server.client.base_url) as page:
        upload(page, long_clip)
        expect(page.locator("#sending-step")).to_have_text(re.compile(r"Analysing, \d+%"))
        assert [job["status"] for job in jobs(server)] == ["running"]
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Drop a video")).to_be_visible()
        eventually(lambda: not jobs(server))


def test_a_bad_file_is_explained_and_the_next_ones_work(browser, server, tmp_path):
    with visit(browser, server.client.base_url) as page:
        upload(page, ROOT / "pyproject.toml")
        expect(page.get_by_role("alert")).to_contain_text("not a video")
        upload(page, write_video(tmp_path / "a.avi", [astronaut()] * 3, codec="mpeg4"))
        expect(page.get_by_text("This browser cannot show the file")).to_be_visible()
        upload(page, write_photo(tmp_path / "a.jpg", astronaut()))
        expect(page.get_by_alt_text("The uploaded photo")).to_have_js_property("naturalWidth", 320)
        expect(page.locator("#upload .label")).to_have_text("Low")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_overflows_a_phone(browser, server, video, scheme):
    phone = {"viewport": {"width": 320, "height": 640}, "color_scheme": scheme}
    with visit(browser, server.client.base_url, **phone) as page:
        page.get_by_text("Add text and daily behaviour").click()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        upload(page, video)
        expect(page.get_by_role("slider")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_text_is_scored_by_itself_and_with_an_upload(browser, server, clip):
    with visit(browser, server.client.base_url) as page:
        page.get_by_text("Add text and daily behaviour").click()
        button = page.get_by_role("button", name="Score without a video")
        button.click()
        expect(page.get_by_role("alert")).to_contain_text("Write something")
        page.get_by_label("How are you feeling?").fill("I can't stop worrying about my exams.")
        button.click()
        expect(page.locator("#score-result .label")).to_contain_text("High")
        expect(page.locator("#score-result")).to_contain_text("Set by the words.")
        upload(page, clip)
        for text in (
            "Set by the words.",
            "Sign: faceLow",
            "Sign: wordsHigh",
            "FUSENeutral",
            "TCNLow",
        ):
            expect(page.locator("#upload-summary")).to_contain_text(text)


def test_a_report_is_one_file_with_the_same_chart_and_survives_a_rerun(browser, video, tmp_path):
    shutil.copy(video, tmp_path)
    (tmp_path / "bad.mp4").write_text("no")
    options = ("--report", "report.html", "--summary", "files.csv")
    stresslens("analyze", ".", *options, cwd=tmp_path)
    write_photo(tmp_path / "later.jpg", scenery())
    assert "Skipping 1 of 3" in stresslens("analyze", ".", *options, cwd=tmp_path).stderr
    (alone := tmp_path / "alone").mkdir()
    with visit(
        browser, Path(shutil.move(tmp_path / "report.html", alone)).as_uri(), offline=True
    ) as page:
        expect(page.locator("summary")).to_contain_text([MARKUP, "later.jpg"])
        expect(page.locator(".notice.error")).to_have_text([re.compile("bad.mp4: .*not a video")])
        expect(page.locator(".series")).to_have_attribute("d", re.compile(r"^M[^L]*(L[^L]+){39}$"))
        assert json.loads(download(page, "JSON"))["source"] == MARKUP
        expect_the_librarys_table(page)
        page.get_by_text("later.jpg").click()
        expect(page.get_by_text("No face was found.")).to_be_visible()


def test_everyone_and_a_baseline_can_be_chosen(browser, server, tmp_path):
    pair = write_video(tmp_path / "a.webm", [np.hstack([astronaut(), man()])] * 30, codec="libvpx")
    stresslens("analyze", pair.name, "--face", "all", "--csv", "cli.csv", cwd=tmp_path)
    with visit(browser, server.client.base_url) as page:
        page.get_by_text("Choose a person").click()
        page.get_by_label("Person: a number").fill("all")
        page.get_by_label("calm seconds").fill("0-3")
        upload(page, pair)
        for text in ("Person 1, seen 0:03Low", "Change from restVisible distress+0.00", "PulseNot"):
            expect(page.locator("#upload-summary")).to_contain_text(text)
        expect(page.locator("#upload .stage text")).to_have_text(["0", "1"])
        assert table(download(page, "CSV")) == table((tmp_path / "cli.csv").read_bytes())
