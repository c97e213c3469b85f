import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import msgspec
import pytest

from indexspec.adapters.bridge import protocol, wire
from indexspec.reading.notation import parse

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads(Path(protocol.__file__).with_name("protocol.schema.json").read_text())
ONE = {"dtype": "uint8", "shape": [1], "data": "AA=="}
REPLY = {"seq": 1, "status": "returned", "result": ONE, "operands": [ONE], "buffers": [ONE]}
REQUEST = protocol.Request(1, "[]", wire.operation(parse('x = count((1,), "uint8"); x[:]')), None)


def test_the_shipped_schema_is_the_records():
    assert json.loads(json.dumps(protocol.schema())) == SCHEMA


@pytest.mark.parametrize(
    "text",
    [
        'x = count((2, 3), layout="tangled"); x[None, ..., [0, 1], 1:]',
        'x = count((4,), layout="reversed"); x[1:] = x[:-1]',
        'x = count((2, 3), layout="broadcast"); tile(x, (2, 1))',
    ],
)
def test_requests_fit_the_schema(text):
    request = protocol.Request(1, "[]", wire.operation(parse(text)), None)
    jsonschema.validate(json.loads(msgspec.json.encode(request)), SCHEMA)


def test_the_manuals_exchange_is_real():
    page = (ROOT / "docs" / "manual" / "bridge.md").read_text(encoding="utf-8")
    messages = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", page, re.DOTALL)]
    for message in messages:
        jsonschema.validate(message, SCHEMA)
    greeting, hello, request, reply = messages
    protocol.read_hello(json.dumps(hello).encode())
    case = parse('x = count((2, 3), "uint8"); i = array([2, 0], "uint8"); x[1, i]')
    assert request["case"] == json.loads(msgspec.json.encode(wire.operation(case)))
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / "bridge_numpy.py"],
        input=f"{json.dumps(greeting)}\n{json.dumps(request)}\n",
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout.splitlines()[1]) == reply


def test_a_reply_may_end_in_crlf():
    assert protocol.read_reply(json.dumps(REPLY).encode() + b"\r\n", REQUEST).result.values() == 0


@pytest.mark.parametrize(
    "change",
    [
        {"seq": "1"},
        {"status": "pass"},
        {"result": None},
        {"operands": []},
        {"resutl": ONE},
        {"result": ONE | {"data": "A"}},
        {"result": ONE | {"dtype": "object"}},
        {"result": ONE | {"shape": [-1]}},
        {"result": ONE | {"shape": [1] * 33}},
        {"result": ONE | {"shape": [0, 2**70], "data": ""}},
        {"result": ONE | {"shape": [0, 2**40, 2**40], "data": ""}},
    ],
)
def test_a_spoiled_reply_is_malformed(change):
    with pytest.raises(protocol.Malformed):
        protocol.read_reply(json.dumps(REPLY | change).encode(), REQUEST)


@pytest.mark.parametrize(
    "line",
    [b"\n", b"null", b"[]", b'{"message": "\xff"}', b'{"x":' + b"[" * 100_000, b'{"seq":1}{}'],
    ids=["blank", "null", "list", "not-utf-8", "deep", "two"],
)
def test_other_text_is_malformed(line):
    with pytest.raises(protocol.Malformed):
        protocol.read_hello(line)
    with pytest.raises(protocol.Malformed):
        protocol.read_reply(line, REQUEST)
