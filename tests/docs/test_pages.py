"""The manual names everything that users can meet, and its links lead somewhere."""

import re
from typing import get_args, get_type_hints

import pytest

from stresslens.models import NAMES
from stresslens.schema import AnalysisWarning, Reason
from stresslens_service.api.problems import STATUS
from stresslens_service.settings import PREFIX, Settings
from tests.docs.pages import PAGES
from tests.media import ROOT


def test_the_settings_page_lists_exactly_the_settings():
    listed = re.findall(r"^\| `(STRESSLENS_\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert sorted(listed) == sorted(PREFIX + name.upper() for name in Settings.model_fields)


def test_every_code_is_explained():
    codes = {*STATUS, *get_args(Reason), *get_args(get_type_hints(AnalysisWarning)["code"])}
    assert codes <= set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))


def test_each_model_has_one_card():
    card = r"^## (\w+)\n\n.*\n.*\n\| gives .*\n\| trained on .*\n\| licence "
    assert tuple(re.findall(card, PAGES["models"].read_text(), re.M)) == NAMES


def test_the_architecture_names_files_that_exist():
    packages = [ROOT, ROOT / "stresslens", *ROOT.glob("*/stresslens_*")]
    for name in re.findall(r"`([\w/]+\.py)`", PAGES["architecture"].read_text()):
        assert any((package / name).exists() for package in packages), name


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
