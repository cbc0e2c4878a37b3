"""The core's reader of JSON Lines takes only what Python's does, and gives the same text."""

import json
from array import array
from itertools import pairwise

from bytefold import _core
from fuzz.tools import damage

RECORD = {"id": 1.5, "text": 'a "b"\né🚲', "meta": {"text": [None, True, -1e3]}}


def run(random, folder):
    lines = [damage.to_json(random, RECORD) for _ in range(3)]
    lines.insert(0, json.dumps(RECORD, ensure_ascii=random.random() < 0.5).encode())
    block = random.choice([b"\n", b"\r\n"]).join(lines)
    data, offsets, done = _core.json_field(block, 0, "text", ["messages"])
    texts = [data[start:end].decode() for start, end in pairwise(array("q", offsets))]
    taken = block[:done].removesuffix(b"\n").split(b"\n") if done else []
    assert texts == [json.loads(line.decode())["text"] for line in taken]
