"""One self-contained page, drawn by the web page's own modules: a head, and a line per result."""

import base64
import json
import re
from string import Template

from stresslens_service.web import FOLDER

FIRST_LINE = "<!doctype html><!-- StressLens report, format 1 -->"
RESULT = re.compile(r'<script type="application/json" data-file="(\w+)">.*</script>\s*')
IMPORT = re.compile(r'from "\./([\w-]+\.js)"')


def result_line(file_id: str, analysis: bytes) -> str:
    # With no "<" in it, no text can end the script element.
    text = analysis.decode().replace("<", "\\u003c")
    return f'<script type="application/json" data-file="{file_id}">{text}</script>\n'


def head() -> str:
    modules: dict[str, str] = {}
    names = ["report.js"]
    for name in names:
        source = (FOLDER / "js" / name).read_text(encoding="utf-8")
        names += [each for each in IMPORT.findall(source) if each not in names]
        # A data: address has no folder, so its imports go through the import map by name.
        encoded = base64.b64encode(IMPORT.sub(r'from "\1"', source).encode()).decode()
        modules[name] = f"data:text/javascript;base64,{encoded}"
    template = Template((FOLDER / "report.html").read_text(encoding="utf-8"))
    style = "".join(
        (FOLDER / name).read_text(encoding="utf-8") for name in ("base.css", "results.css")
    )
    return f"{FIRST_LINE}\n" + template.substitute(
        style=style, imports=json.dumps({"imports": modules})
    )
