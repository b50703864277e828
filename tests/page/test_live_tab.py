import json
import re

import pytest
from playwright.sync_api import expect

from tests.media import astronaut, write_video
from tests.page.browser import chromium, expect_the_librarys_table, visit
from tests.servers import serving

SCORE = re.compile(r"\d\.\d\d")
CAMERA_STATE = "document.querySelector('#live video').srcObject.getTracks()[0].readyState"


def test_from_the_notice_to_live_readings_to_a_summary_by_keyboard(browser, server):
    with visit(browser, server.client.base_url) as page:
        sent = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
        expect(page.get_by_text("What is kept")).to_be_visible()
        expect(page.locator("video")).to_have_count(0)
        expect(page.get_by_label("API key")).to_be_hidden()
        page.get_by_role("button", name="Start camera").press("Enter")

        expect(page.locator("#running .score")).to_have_text(SCORE)
        expect(page.locator("#running .label")).to_have_text(re.compile("Low|Moderate|High"))
        expect(page.locator("#running .track")).to_have_count(13)
        expect(page.locator("#running .stage rect")).to_be_visible()
        expect(page.locator("#window")).to_have_text(SCORE)
        assert page.locator("#live-chart .series").get_attribute("d").count("L") > 3

        page.get_by_text("Add text and daily behaviour").click()
        page.get_by_label("Steps a day").fill("4000")
        page.get_by_role("button", name="Stop").press("Enter")
        expect(page.get_by_role("heading", name="Summary")).to_be_focused()
        expect(page.locator("#live-summary .score")).to_have_text(SCORE)
        expect(page.locator("#live-summary")).to_contain_text("Behaviour was not scored")
        assert json.loads(sent[-2]) == {"type": "context", "behaviour": {"steps": 4000}}
        expect_the_librarys_table(page)
        assert page.evaluate(CAMERA_STATE) == "ended"


def test_calibrating_shows_the_change_from_rest(browser, server):
    with visit(browser, server.client.base_url) as page:
        page.click("#start")
        page.get_by_role("button", name="Calibrate").click()
        expect(page.locator("#change")).to_contain_text("from your rest", timeout=40_000)
        expect(page.locator("#live-signals")).to_contain_text("Head motion")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("heading", name="Change from rest")).to_be_visible()


def test_leaving_the_tab_turns_the_camera_off(browser, server):
    with visit(browser, server.client.base_url) as page:
        page.click("#start")
        expect(page.locator("#running .score")).to_have_text(SCORE)
        page.get_by_role("tab", name="Live").press("ArrowRight")
        expect(page.get_by_text("Drop a video")).to_be_visible()
        assert page.evaluate(CAMERA_STATE) == "ended"


@pytest.mark.parametrize(
    ("image", "hint"),
    [(astronaut() // 14, "Too dark"), (astronaut()[::2, ::2], "Move closer")],
    ids=["dark", "far"],
)
def test_a_poor_picture_gets_a_plain_hint(playwright, server, tmp_path, image, hint):
    camera = write_video(tmp_path / "a.y4m", [image] * 2, codec="rawvideo")
    with chromium(playwright, camera) as browser, visit(browser, server.client.base_url) as page:
        page.click("#start")
        expect(page.locator("#hint")).to_contain_text(hint)


def test_a_refused_camera_is_explained(playwright, server):
    with chromium(playwright) as browser, visit(browser, server.client.base_url) as page:
        page.click("#start")
        expect(page.get_by_role("alert")).to_contain_text("camera is blocked")
        expect(page.locator("#start")).to_be_enabled()


def test_a_key_is_asked_for_and_a_lost_connection_is_said(browser):
    with (
        serving(STRESSLENS_WORKERS="1", STRESSLENS_API_KEYS="sécret") as server,
        visit(browser, server.client.base_url, expected_errors=["401", "ERR_CONNECTION"]) as page,
    ):
        addresses = []
        page.on("websocket", lambda socket: addresses.append(socket.url))
        for key, message in [("", "Enter this server's API key"), ("wrong", "did not accept")]:
            page.get_by_label("API key").fill(key)
            page.click("#start")
            expect(page.get_by_role("alert")).to_contain_text(message)
        page.get_by_label("API key").fill("sécret")
        page.click("#start")
        expect(page.locator("#running .score")).to_have_text(SCORE)
        assert re.fullmatch(r".*/v1/stream\?ticket=[\w-]+", *addresses)

        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
        expect(page.locator("#running .score")).to_be_empty()
        expect(page.locator("#hint")).to_have_text("The camera is off.")
        page.get_by_role("button", name="Start again").click()
        expect(page.get_by_role("alert")).to_contain_text("could not be reached")
