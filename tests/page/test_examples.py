import os
import re
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.media import ROOT
from tests.page.browser import visit
from tests.servers import free_port, serving
from tests.service.calls import eventually

ENV = os.environ | {"API_KEY": "secret", "no_proxy": "127.0.0.1,localhost"}
SITE_PORT = free_port()


@pytest.fixture(scope="module")
def url():
    origin = f"http://localhost:{SITE_PORT}"
    with serving(
        STRESSLENS_WORKERS="1", STRESSLENS_API_KEYS="secret", STRESSLENS_ALLOWED_ORIGINS=origin
    ) as server:
        yield str(server.client.base_url).rstrip("/")


def example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=120)


def test_the_upload_client(url, clip):
    assert re.fullmatch(r"low 0\.\d+\n", example("upload.py", clip, url).stdout)
    assert "not a video" in example("upload.py", ROOT / "pyproject.toml", url).stderr


def test_the_webcam_client(url, clip):
    *frames, last = example("webcam.py", clip, url.replace("http", "ws")).stdout.splitlines()
    assert [line.split()[0] for line in frames] == [f"0.{tenth}0" for tenth in range(10)]
    assert last.startswith("overall: low")


def test_a_page_on_another_origin_embeds_the_stream_with_a_ticket(url, browser):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", SITE_PORT)) == 0

    command = [sys.executable, ROOT / "examples" / "embed" / "server.py", str(SITE_PORT), url]
    with subprocess.Popen(command, env=ENV) as site:
        try:
            eventually(listening)
            with visit(browser, f"http://localhost:{SITE_PORT}") as page:
                page.get_by_role("button").click()
                expect(page.locator("output")).to_have_text(
                    re.compile(r"(low|moderate|high) 0\.\d+")
                )
        finally:
            site.terminate()
