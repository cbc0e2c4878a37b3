"""`--ray` gives what a local run gives, on a real cluster of two nodes."""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

import bytefold
from tests.support import ray_cluster
from tests.support.commands import run
from tests.support.corpora import COMMAND, Store, as_chats, as_lines, content_of, documents
from tests.support.open_models import SMOL

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or sys.version_info >= (3, 15),
    reason="Ray's clusters need Linux, and Ray an older Python",
)
TEXTS = documents(900)


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster.started() as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def in_a_folder_with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    for number in range(6):
        Path(f"corpus/{number}.jsonl").write_bytes(as_lines(TEXTS[number::6]))
    Path("corpus/6.jsonl.gz").write_bytes(gzip.compress(as_lines(TEXTS[:50])))
    Path("corpus/7.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")


def command(line, cluster=None, status=0, stdin=""):
    environment = cluster.environment if cluster else None
    done = subprocess.run(
        [*COMMAND, *line.split()], env=environment, input=stdin, capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stdout, done.stderr


def script(code, cluster):
    subprocess.run([sys.executable, "-c", code], env=cluster.environment, check=True, timeout=300)


def test_count(cluster):
    Path("corpus/8.jsonl").write_text('{"text": "fine"}\n{"text": \n')
    line = "count corpus -t gpt2 --field text --costly-words 5 --json"
    local = command(line, status=1)
    assert len(json.loads(local[0])["files"]) == 8
    assert command(f"{line} --ray", cluster, status=1) == local


@pytest.mark.parametrize("options", ["--special-token <|endoftext|>", "--algorithm sennrich"])
def test_train(cluster, options):
    line = "train corpus - --weight 1.5 --weight 4 --field text --merges 300 --json --force"
    line += f" -o t.json {options}"
    stdin = as_lines(["some words from a pipe"] * 99).decode()
    local = json.loads(command(line, stdin=stdin)[0])
    assert local["vocab_size"] > 300 and "7.png" in local["notes"][0]
    assert json.loads(command(f"{line} --ray", cluster, stdin=stdin)[0]) == local


def test_the_functions_use_a_session_that_is_open_and_pass_errors_on(cluster):
    Path("bad.jsonl").write_bytes(as_lines(TEXTS) + b"{\n")
    Path("cut.jsonl.gz").write_bytes(gzip.compress(as_lines(TEXTS))[:-99])
    code = """if True:
        import pathlib, pytest, ray, bytefold._util.executor
        ray.init()
        bytefold._util.executor.TASK_BYTES = 20_000
        with pytest.raises(bytefold.InputError, match="bad.jsonl: line 901 is not valid JSON"):
            bytefold.pack("bad.jsonl", "gpt2", "a", format="npy", ray="auto")
        with pytest.raises(bytefold.InputError, match="^cut.jsonl.gz: this gzip file is damaged"):
            bytefold.pack("cut.jsonl.gz", "gpt2", "b", format="npy", ray="auto")
        with pytest.raises(bytefold.InputError, match="^cut.jsonl.gz: this gzip file is damaged"):
            bytefold.train(pathlib.Path("cut.jsonl.gz"), ray="auto")
        with pytest.warns(bytefold.BytefoldWarning, match="To stay within 50 distinct pieces"):
            bytefold.train(pathlib.Path("corpus/0.jsonl"), max_pieces=50, ray="auto")
        shards = bytefold.pack("corpus/0.jsonl", "gpt2", "c", format="npy", ray="auto")
        assert shards.verify(ray="auto") == []
        here, there = (bytefold.count_files("bad.jsonl", "gpt2", ray=r) for r in (None, "auto"))
        assert here == there and ray.is_initialized()
    """
    script(code, cluster)


@pytest.mark.full
@pytest.mark.skipif(not find_spec("pandas"), reason="Ray Data needs pandas")
def test_ray_data(cluster):
    code = f"""if True:
        import ray, bytefold
        ray.init()
        texts, tok = {TEXTS[:40]!r}, bytefold.load("gpt2")
        data = ray.data.from_items([{{"text": text}} for text in texts], override_num_blocks=2)
        rows = data.map_batches(bytefold.ArrowEncoder(tok), batch_format="pyarrow").take_all()
        found = {{row["text"]: list(row["input_ids"]) for row in rows}}
        assert found == {{text: tok.encode(text) for text in texts}}
    """
    script(code, cluster)


@pytest.mark.parametrize(
    ("victim", "kind"), [("worker", "chats"), ("worker", "texts"), ("node", "texts")]
)
def test_pack_outlives_a_kill(cluster, hub_files, victim, kind):
    """The store holds both nodes in the middle of a task until one is killed."""
    both_wait, killed, starts = threading.Barrier(3, timeout=60), threading.Event(), []

    def hold(start):
        if start > 100_000:
            starts.append(start)
            if not killed.is_set():
                both_wait.wait()
                killed.wait()

    content, options = as_lines(TEXTS), "-t gpt2 --format megatron"
    if kind == "chats":
        content = as_chats(TEXTS[:500])
        shutil.rmtree("corpus")
        Path("corpus").mkdir()
        Path("corpus/0.jsonl").write_bytes(as_chats(TEXTS[500:600]))
        bytefold.load(SMOL).save("smol")  # The cluster has no Hub.
        options = "-t smol --chat --weight 3 --weight 1 --shuffle --seq-len 400 --format parquet"
    with Store({"/a.jsonl": content + b"bad\n"}) as store:
        line = f"pack corpus {store.url}/a.jsonl {options} --shard-size 20k"
        line += " --validation 0.1 --skip-bad -o"
        command(f"{line} local")
        store.before_reply = hold
        arguments = [*COMMAND, *line.split(), "ray", "--ray", cluster.address]
        with subprocess.Popen(arguments, env=cluster.environment) as driver:
            try:
                both_wait.wait()
                cluster.kill(victim)
            finally:
                killed.set()
        assert driver.returncode == 0
    assert len(starts) == len(set(starts)) + 1
    assert content_of("ray") == content_of("local")
    assert len(bytefold.Shards("ray")) > (200 if kind == "chats" else 1500)


def test_what_cannot_run_on_ray_is_refused_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "ray start --head" in run("count", "corpus", "--ray", address, status=1)[1]
        assert "standard input" in run("count", "--ray", address, status=1)[1]
        assert "--chat" in run("count", "--chat", "--ray", address, status=2)[1]
    assert "put it before --ray" in run("count", "corpus", "--ray", "corpus", status=2)[1]
    assert "not a Ray address" in run("count", "corpus", "--ray", "a.txt", status=1)[1]
