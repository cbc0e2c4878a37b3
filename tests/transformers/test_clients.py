"""Real clients get the same results. scripts/test-slow installs them."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.accelerated import IS_4
from tests.support.paths import ROOT

pytestmark = pytest.mark.full

#: By client, the package that it needs. transformers 5 has no pipeline for question answering.
CLIENTS = {"ner": "torch", "generation": "torch", "collator": "torch", "dataset": "datasets"}
if IS_4:
    CLIENTS |= {"question_answering": "torch"}
else:
    CLIENTS |= {"embeddings": "sentence_transformers", "vllm": "vllm", "sglang": "sglang"}


def run(client, accelerates):
    environment = os.environ | {"BYTEFOLD_ACCELERATE": accelerates, "VLLM_NO_USAGE_STATS": "1"}
    command = [sys.executable, "-m", "tests.support.clients", client]
    printed = subprocess.check_output(command, env=environment, cwd=ROOT, timeout=600)
    return json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_gets_the_same(client):
    if not find_spec(CLIENTS[client]):
        pytest.skip(f"needs {CLIENTS[client]}")
    theirs, ours = run(client, "0"), run(client, "1")
    assert ours["result"] == theirs["result"] != []
    assert (theirs["status"]["encoding"], ours["status"]["encoding"]) == (False, True)
    assert (ours["status"]["notes"], ours["status"]["deferred"]) == ([], {})
