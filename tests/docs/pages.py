"""The manual's pages, and the examples in them."""

import re

from tests.media import ROOT

PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [command for line in lines if (command := re.sub(r"(^| )# .*", "", line).strip())]
