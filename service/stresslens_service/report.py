"""A self-contained HTML report: a head with the web page's modules, then a line per result."""

import base64
import json
import re
from string import Template

from stresslens_service.web import CONSTANTS_JS, FOLDER

FIRST_LINE = "<!doctype html><!-- StressLens report, format 1 -->"
RESULT_LINE = re.compile(r'<script type="application/json" data-file="(\w+)">.*</script>\s*')
IMPORT = re.compile(r'from "\./([\w-]+\.js)"')


def result_line(file_id: str, analysis: bytes) -> str:
    # Escaping "<" keeps any text in the result from ending the script element.
    text = analysis.decode().replace("<", "\\u003c")
    return f'<script type="application/json" data-file="{file_id}">{text}</script>\n'


def head() -> str:
    imports, names = {}, ["report.js"]
    for name in names:
        source = CONSTANTS_JS if name == "constants.js" else _read(f"js/{name}")
        names += [each for each in IMPORT.findall(source) if each not in names]
        # A data: URL has no folder, so modules import each other by name through an import map.
        encoded = base64.b64encode(IMPORT.sub(r'from "\1"', source).encode()).decode()
        imports[name] = f"data:text/javascript;base64,{encoded}"
    style, import_map = _read("base.css") + _read("results.css"), json.dumps({"imports": imports})
    html = Template(_read("report.html")).substitute(style=style, imports=import_map)
    return f"{FIRST_LINE}\n{html}"


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
