"""The JSON in the manual is what the server takes and gives."""

import json
import re
from dataclasses import is_dataclass
from typing import get_args, get_type_hints

import pytest
from websockets.sync.client import connect

from stresslens.schema import Analysis
from stresslens_service.api.jobs import Job
from tests.docs.pages import PAGES, blocks
from tests.media import astronaut, encoded, write_sound
from tests.service.calls import post


def expect_fields(example, kind):
    """An object is either left empty, or has exactly the fields of its class."""
    if isinstance(example, list) or not is_dataclass(kind):
        items = example if isinstance(example, list) else [example]
        if isinstance(example, dict) and get_args(kind)[:1] == (str,):
            items = example.values()
        for inner in get_args(kind):
            for item in items:
                expect_fields(item, inner)
    elif example:
        fields = get_type_hints(kind)
        assert example.keys() == fields.keys()
        for name, value in example.items():
            expect_fields(value, fields[name])


@pytest.mark.parametrize(("page", "kind"), [("api", Analysis), ("jobs", Job)])
def test_an_example_has_every_field_and_no_other(page, kind):
    (example,) = blocks(page, "jsonc")
    expect_fields(json.loads(re.sub(r"//.*|/\*.*?\*/", "", example)), kind)


def test_the_error_is_the_real_one(server, tmp_path):
    (example,) = blocks("api", "json")
    assert post(server, write_sound(tmp_path / "a.m4a")).json() == json.loads(example)


def test_the_streams_messages(server):
    table = re.findall(r"^\| (client|server) \| `(\{.*?\})` \|", PAGES["stream"].read_text(), re.M)
    *opening, end = (text for side, text in table if side == "client")
    listed = [re.findall(r'"(\w+)"', text) for side, text in table if side == "server"]
    with connect(server.stream_url, proxy=None) as socket:
        replies, got = map(json.loads, socket), []
        for text in (*opening, "no JSON"):
            socket.send(text)
        for second in range(2, 20):
            socket.send(encoded(astronaut()))
            while (got := [*got, next(replies)])[-1]["type"] != "frame":
                pass
            socket.send(json.dumps({"type": "time", "t_s": second}))
        socket.send(end)
        got += replies
    assert [each["type"] for each in got].count("error") == 1
    assert {each["type"]: set(each) for each in got} == {
        kind: {first, *fields} for first, kind, *fields in listed
    }
