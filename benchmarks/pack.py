"""Prints the figures of docs/corpora.md: `bytefold pack` against `encode_batch` and its peers.

    python benchmarks/pack.py corpus.jsonl

The corpus has a field `text`. It should have 1 GB that does not repeat; only the stage "memory"
repeats it. Every contestant is a process of its own that may use all cores, and must find as many
tokens as `pack`. Peers that are not installed are left out. It needs Linux or macOS, and 20 GB of
free disk.
"""

import argparse
import gzip
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

MB = 10**6
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
END = "<|endoftext|>"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    printed: dict


def run(*command):
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = time.perf_counter() - began
    return Run(seconds, used.ru_utime + used.ru_stime, peak, json.loads(printed or "{}"))


def in_a_process(function, *arguments, python=sys.executable):
    return run(python, __file__, "--call", function.__name__, *arguments)


def pack(path, name, tries=1, *more, folder=None):
    output, runs = (folder or path.parent) / "shards", []
    for _ in range(tries):
        options = "-t", name, "--format", "megatron", "-o", output, "--json", *more
        runs.append(run(sys.executable, "-m", "bytefold", "pack", path, *options))
        shutil.rmtree(output)
    return min(runs, key=lambda each: each.seconds)


def repeated(corpus, path, size):
    with path.open("wb") as file:
        while file.tell() < size:
            with corpus.open("rb") as lines:
                for line in itertools.takewhile(lambda _: file.tell() < size, lines):
                    file.write(line.rstrip() + b"\n")
        file.flush()
        os.fsync(file.fileno())
    return path


def texts_in(path):
    with Path(path).open("rb") as lines:
        yield from filter(None, (json.loads(line)["text"] for line in lines))


def in_memory(path, name):
    import bytefold

    tokenizer, texts, times = bytefold.load(name), list(texts_in(path)), []
    for _ in range(3):
        began = time.perf_counter()
        tokens = len(tokenizer.encode_batch(texts).ids)
        times.append(time.perf_counter() - began)
    return {"tokens": tokens + len(texts), "first": times[0], "best": min(times)}


def gigatoken_files(path, folder):
    """It adds no end tokens and writes no index, and neither is held against it."""
    import awkward
    import gigatoken
    import numpy as np

    tokenizer = gigatoken.Tokenizer(str(Path(folder, "tokenizer.json")))
    began = time.perf_counter()
    rows = tokenizer.encode_files(gigatoken.JsonlFileSource([path], field="text"))
    with Path(folder, "gigatoken.bin").open("wb") as file:
        file.write(ids := np.asarray(awkward.flatten(rows)))
        file.flush()
        os.fsync(file.fileno())
    return {"tokens": len(ids) + len(rows), "seconds": time.perf_counter() - began}


def saved(name, folder):
    import bytefold

    bytefold.load(name).save(Path(folder, "tokenizer.json"))


def other_forms(path, name):
    import pyarrow as pa
    import pyarrow.json
    import pyarrow.parquet

    import bytefold

    bytefold.load(name).save(Path(path).with_name("tokenizer.json"))
    content = Path(path).read_bytes()
    Path(f"{path}.gz").write_bytes(gzip.compress(content, 1))
    Path(f"{path}.zst").write_bytes(pa.compress(content, "zstd", asbytes=True))
    pa.parquet.write_table(pa.json.read_json(path), f"{path}.parquet", row_group_size=1000)


def tiktoken_ids(task):
    import numpy as np
    import tiktoken

    encoding, text = tiktoken.get_encoding(task[0]), json.loads(task[1])["text"]
    ids = [*encoding.encode_ordinary(text), encoding.eot_token] if text else []
    return np.array(ids, np.uint16 if encoding.n_vocab <= 2**16 else np.uint32)


def tiktoken_script(path, name):
    """The usual one: a pool of processes encodes, and the parent writes."""
    import multiprocessing

    tokens = 0
    with (
        multiprocessing.Pool(CORES) as pool,
        Path(path).open("rb") as lines,
        Path(f"{path}.bin").open("wb") as file,
    ):
        for ids in pool.imap(tiktoken_ids, ((name, line) for line in lines), chunksize=64):
            tokens += len(ids)
            file.write(ids)
    return {"tokens": tokens}


def datatrove_step(path, _name):
    """One task, whose tokenizer has a thread for each core, and no shuffling."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    folder = Path(path).parent
    step = DocumentTokenizer(
        str(folder / "datatrove"),
        tokenizer_name_or_path=str(folder / "tokenizer.json"),
        eos_token=END,
        shuffle_documents=False,
    )
    reader = JsonlReader(str(folder), glob_pattern=Path(path).name)
    LocalPipelineExecutor([reader, step], logging_dir=str(folder / "logs")).run()
    return {
        "tokens": sum(f.stat().st_size for f in folder.glob("datatrove/*.ds")) // step.token_size
    }


def row(title, size, done, right=None, more=""):
    if right and done.printed["tokens"] != right.printed["tokens"]:
        sys.exit(f"{title} has {done.printed['tokens']:,} tokens, not {right.printed['tokens']:,}")
    print(f"{title:42}{size / MB / done.seconds:7.1f} MB/s  {more}", flush=True)


def memory(done):
    return f"peak {done.peak_bytes / MB:.0f} MB"


def speed(given, folder):
    path, size = given.corpus, given.corpus.stat().st_size
    ours = pack(path, given.tokenizer, 3, folder=folder)
    row(f"pack, {size // MB} MB of JSON Lines", size, ours, more=memory(ours))
    print(f"  {size / ours.cpu_seconds / MB:.0f} MB of input a CPU second")
    batches = [in_a_process(in_memory, path, given.tokenizer) for _ in range(2)]
    for title, call in (("its first call", "first"), ("the same text again", "best")):
        seconds = min(each.printed[call] for each in batches)
        share = f"pack has {seconds / ours.seconds:.0%} of its speed"
        row(f"encode_batch, {title}", size, batches[0]._replace(seconds=seconds), ours, share)
    if find_spec("gigatoken"):
        in_a_process(saved, given.tokenizer, folder)
        tries = [in_a_process(gigatoken_files, path, folder) for _ in range(2)]
        done = min(tries, key=lambda each: each.printed["seconds"])
        done = done._replace(seconds=done.printed["seconds"])
        row("gigatoken's encode_files, and a write", size, done, ours, memory(done))


def peers(given, folder):
    size = given.peer_size * MB
    path = repeated(given.corpus, folder / "peers.jsonl", size)
    in_a_process(other_forms, path, given.tokenizer)
    ours = pack(path, given.tokenizer, 3)
    row(f"pack, {given.peer_size} MB of JSON Lines", size, ours, more=memory(ours))
    for suffix in ("zst", "gz", "parquet"):
        done = pack(Path(f"{path}.{suffix}"), given.tokenizer, 2)
        row(f"pack, the same as one .{suffix}", size, done, ours, memory(done))
    has_datatrove = find_spec("datatrove") and sys.executable
    for title, function, python in [
        (
            "tiktoken with multiprocessing",
            tiktoken_script,
            find_spec("tiktoken") and sys.executable,
        ),
        ("datatrove's DocumentTokenizer", datatrove_step, given.datatrove or has_datatrove),
    ]:
        if python:
            done = in_a_process(function, path, given.tokenizer, python=python)
            row(title, size, done, ours, f"pack is {done.seconds / ours.seconds:.1f} times as fast")


def peaks(given, folder):
    for size in given.sizes:
        path = repeated(given.corpus, folder / "large.jsonl", size * MB)
        for more in ([], ["--shuffle"]):
            done = pack(path, given.tokenizer, 1, *more)
            row(" ".join([f"pack, {size} MB", *more]), size * MB, done, more=memory(done))


def small_files(given, folder):
    (files := folder / "files").mkdir()
    starts = (
        text[at : at + 1000] for text in texts_in(given.corpus) for at in range(0, len(text), 9000)
    )
    for number, text in enumerate(itertools.islice(starts, 100_000)):
        (files / f"{number}.txt").write_text(text, "utf-8")
    count = sys.executable, "-m", "bytefold", "count", files, "-t", given.tokenizer, "--json"
    counted, packed = min(run(*count).seconds for _ in range(2)), pack(files, given.tokenizer, 2)
    print(f"100,000 small files: count {counted:.1f} s, pack {packed.seconds:.1f} s")


def main():
    stages = {"speed": speed, "peers": peers, "memory": peaks, "files": small_files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-t", "--tokenizer", default="o200k_base", help="one of tiktoken's")
    parser.add_argument("--only", choices=stages, action="append")
    parser.add_argument("--peer-size", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000], help="in MB")
    parser.add_argument("--datatrove", metavar="PYTHON", help="an interpreter that has datatrove")
    parser.add_argument("--folder", help="for the files; it should be on a disk")
    given = parser.parse_args()
    print(f"{given.corpus.name}, {given.tokenizer}, {CORES} cores")
    for name in given.only or stages:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            stages[name](given, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:]) or {}))
    else:
        main()
