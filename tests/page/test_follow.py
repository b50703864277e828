"""The Live tab says whom it scores, and lets the user choose someone else."""

import json

import numpy as np
from playwright.sync_api import expect

from tests.media import astronaut, man, write_video
from tests.page.browser import chromium, visit


def frame(seq, person, ids):
    people = [{"id": each, "box": [100 + 250 * each, 90, 150, 180], "stress": 0.2} for each in ids]
    nothing = dict.fromkeys(("face", "reason", "stress_change"))
    reading = {"seq": seq, "t_s": seq / 10, "stress": 0.2, "label": "low", "person": person}
    return json.dumps({"type": "frame", "people": people, **reading, **nothing})


def test_the_line_breaks_where_the_reading_moves_to_someone_else(browser, server):
    with visit(browser, server.client.base_url) as page:
        sockets = []

        def greet(socket):
            sockets.append(socket)
            socket.send(json.dumps({"type": "ready"}))

        page.route_web_socket("**/v1/stream", greet)
        page.reload()
        page.click("#start")
        expect(page.locator("#running")).to_be_visible()
        (socket,) = sockets
        for seq in range(3):
            socket.send(frame(seq, 0, [0]))
        expect(page.locator("#running .score")).to_have_text("0.20")
        expect(page.get_by_label("Follow", exact=True)).to_be_hidden()
        for seq, person in [(3, 0), (4, 1), (5, 1)]:
            socket.send(frame(seq, person, [0, 1]))
        expect(page.get_by_text("Reading person 1.")).to_be_visible()
        assert page.locator("#live-chart .series").get_attribute("d").count("M") == 2
        options = page.locator("#follow option")
        expect(options).to_have_text(["The main person", "Person 0", "Person 1"])


def test_a_person_can_be_followed_and_the_choice_undone(playwright, server, tmp_path):
    pair = np.hstack([astronaut(), man()])
    images = [np.roll(pair, shift, axis=1) for shift in (0, 2, 4, 2)]
    camera = write_video(tmp_path / "pair.y4m", images, codec="rawvideo")
    with chromium(playwright, camera) as browser, visit(browser, server.client.base_url) as page:
        sent = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
        page.click("#start")
        whose, control = page.locator("#whose"), page.get_by_label("Follow", exact=True)
        expect(control).to_be_visible()
        for person in (1, 0):
            control.select_option(label=f"Person {person}")
            expect(whose).to_have_text(f"Reading person {person}.")
            expect(page.locator("#window")).to_contain_text(f"Overall, person {person}:")
        control.select_option(label="The main person")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("heading", name="Summary")).to_be_visible()
        expect(page.locator("#live-error")).to_be_hidden()
        messages = [json.loads(each) for each in sent if isinstance(each, str)]
        assert [each["person"] for each in messages if each["type"] == "follow"] == [1, 0, None]
