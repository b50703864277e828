"""Real Chromium, with a video file for a camera, and the files that it downloads."""

import csv
import io
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from stresslens.outputs.tables import ENCODING, timeline_csv
from stresslens.schema import Analysis

expect.set_options(timeout=30_000)


@contextmanager
def chromium(playwright, camera=None):
    names = ("chromium", "google-chrome", "chromium-browser")
    program = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
    if not Path(program).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    flags = ["--use-fake-device-for-media-stream"]
    if camera:
        flags += ["--use-fake-ui-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    else:
        flags += ["--deny-permission-prompts"]
    with playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser


@contextmanager
def visit(browser, url, expected_errors=(), **options):
    """Open `url`. Afterwards, check that it logged no error and requested no other site."""
    url = str(url)
    with browser.new_context(**options) as context:
        page = context.new_page()
        errors, requests = [], []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        assert [
            error for error in errors if not any(text in error for text in expected_errors)
        ] == []
        assert [each for each in requests if not each.startswith((url, "blob:", "data:"))] == []


def download(page, kind):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {kind}").click()
    return Path(started.value.path()).read_bytes()


def table(content):
    """Parse a CSV file into rows of (column, value), without the command line's `path` column.

    Numbers are parsed, because JavaScript writes 1 where Python writes 1.0.
    """

    def value(cell):
        return float(cell) if re.fullmatch(r"[\d.e-]+", cell) else cell

    rows = csv.DictReader(io.StringIO(content.decode(ENCODING), newline=""))
    return [[(name, value(row[name])) for name in row if name != "path"] for row in rows]


def expect_the_librarys_table(page):
    """Check the page's CSV against the table that the library makes from the page's JSON."""
    expected = table(timeline_csv(Analysis.from_json(download(page, "JSON"))))
    assert expected
    assert table(download(page, "CSV")) == expected
