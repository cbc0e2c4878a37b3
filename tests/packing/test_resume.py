"""However a run ends, the same command finishes it with the same bytes."""

import contextlib
import errno
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bytefold
from bytefold import BytefoldWarning, InputError, SaveError, Shards
from bytefold._util import executor
from bytefold.packing import encoding, output
from tests.support.commands import unix_only
from tests.support.corpora import COMMAND, TASK_BYTES, as_lines, content_of, documents

pytestmark = pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
TEXTS = documents(160)
LINE = "pack a.jsonl b.jsonl -t gpt2 --format megatron --shard-size 12k --validation 0.1 --skip-bad"
OPTIONS = {"format": "megatron", "shard_size": 12_000, "validation": 0.1, "skip_bad": True}


@pytest.fixture(autouse=True)
def in_a_folder_with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "TASK_BYTES", TASK_BYTES)
    Path("a.jsonl").write_bytes(as_lines(TEXTS) + b"bad\n")
    Path("b.jsonl").write_bytes(as_lines(["first words", *TEXTS[:60]]))


@pytest.fixture
def pack(load):
    def pack(output="out", tokenizer="gpt2", paths=("a.jsonl", "b.jsonl"), **options):
        bytefold.pack(paths, load(tokenizer), output, **OPTIONS | options)
        return content_of(output)

    return pack


@pytest.fixture
def stopped(pack, monkeypatch):
    """Runs until the disk is full, at the nth file or at the one of that name."""

    def stopped(at, **options):
        count, new = iter(range(9999)), output.Output.new

        @contextlib.contextmanager
        def full(self, path):
            with new(self, path) as file:
                yield file
                if at in (next(count), path.name):
                    raise OSError(errno.ENOSPC, "No space left on device")

        with (
            monkeypatch.context() as patch,
            pytest.raises(SaveError, match=r"No space.*same command"),
        ):
            patch.setattr(output.Output, "new", full)
            pack(**options)

    return stopped


@pytest.fixture
def tasks(monkeypatch):
    """The file of each task that is tokenized."""
    done, tokenize = [], encoding.tokenize

    def watched(job, task, pulse):
        done.append(task[0].file.name)
        return tokenize(job, task, pulse)

    monkeypatch.setattr(encoding, "tokenize", watched)
    return done


def assert_no_half_files(right):
    found = content_of("out") if Path("out").exists() else {}
    assert all(right[name] == content for name, content in found.items() if name != ".unfinished")


def test_a_full_disk_at_any_file(pack, stopped, request):
    right = pack("right")
    for at in range(0, 37, 1 if request.config.getoption("--full") else 4):
        stopped(at, force=True, threads=1)
        assert_no_half_files(right)
        with pytest.raises(InputError, match="same command"):
            Shards("out")
        assert pack() == right


@unix_only
def test_a_real_limit_on_writing(pack):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    right, command = pack("right"), [*COMMAND, *LINE.split(), "-o", "out"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:42]) == (1, "Error: cannot write to out: File too large")
    assert_no_half_files(right)
    assert pack() == right


@pytest.mark.parametrize(
    ("seed", "flags", "options"),
    [
        (0, "", {}),
        (
            1,
            "--shuffle --weight 1 --weight 3 --seq-len 64",
            {"shuffle": True, "weights": [1, 3], "seq_len": 64},
        ),
    ],
)
def test_kills_at_random_points(pack, seed, flags, options, request):
    """The process ends with no clean-up, as it is about to open, rename or remove a file."""
    right, chance, kills = pack("right", **options), random.Random(seed), 0
    for _ in range(60 if request.config.getoption("--full") else 5):
        hook = f"""import os, sys; left = iter(range({chance.randrange(1, 110)}, -1, -1))
sys.addaudithook(lambda _, what: ".unfinished" in str(what[:1]) and not next(left) and os._exit(9))
"""
        command = [*COMMAND[:2], hook + COMMAND[2], *LINE.split(), *flags.split(), "-o", "out"]
        status = subprocess.run(command, capture_output=True).returncode
        assert status in (0, 9)
        assert_no_half_files(right)
        kills += status == 9
        if status == 0:
            assert content_of("out") == right
            for path in Path("out").iterdir():
                path.unlink()
    assert kills >= 3
    assert pack(**options) == right


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("signal", "status"), [(9, -9), (2, 130)])
def test_a_signal(pack, signal, status):
    Path("b.jsonl").write_bytes(as_lines(TEXTS) * 15)
    with subprocess.Popen(
        [*COMMAND, *LINE.split(), "-o", "out"], stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and len(list(Path("out").glob("*/*.json"))) < 4:
            time.sleep(0.001)
        process.send_signal(signal)
        assert (process.stderr.read().strip(), process.wait()) == (b"", status)
    assert pack() == pack("right")


def test_one_pass_writes_each_id_once_and_keeps_its_finished_shards(pack, stopped, tasks):
    stopped("train-00002.bin", threads=1)
    assert not list(Path("out").glob("*/*.train.ids"))
    written, done = Path("out/train-00001.bin").stat().st_mtime_ns, len(tasks)
    found = pack()
    again = len(tasks) - done
    assert Path("out/train-00001.bin").stat().st_mtime_ns == written
    assert found == pack("right")
    assert again < len(tasks) - done - again


@pytest.mark.parametrize("force", [False, True])
def test_finished_work_is_not_done_again(pack, stopped, tasks, force):
    stopped("train-00002.bin", threads=1, force=force, shuffle=True)
    tasks.clear()
    written = Path("out/train-00000.bin").stat().st_mtime_ns
    with pytest.warns(BytefoldWarning, match="went on"):
        pack(force=force, shuffle=True)
    assert (tasks, Path("out/train-00000.bin").stat().st_mtime_ns) == ([], written)


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "weights": [1, 3], "seq_len": 64}])
@pytest.mark.parametrize("lost", ["train-00000.*", "*/*.ids", "*/*.lengths", "*/[!r]*.json"])
def test_work_that_was_lost_is_done_again(pack, stopped, lost, options):
    stopped("train-00002.bin", threads=1, **options)
    for path in Path("out").glob(lost):
        path.write_bytes(b"cut")
    assert pack(**options) == pack("right", **options)


@pytest.mark.parametrize("at", [20, "manifest.json"])
@pytest.mark.parametrize(
    "edit", [lambda old: old.replace(b"first", b"other"), lambda old: old[:33]]
)
def test_a_changed_input_is_read_anew(pack, stopped, at, edit):
    stopped(at)
    Path("b.jsonl").write_bytes(edit(Path("b.jsonl").read_bytes()))
    with pytest.warns(BytefoldWarning, match="changed since then were read anew: b.jsonl$"):
        found = pack()
    assert found == pack("right")


def test_a_mended_record_costs_only_its_own_file(pack, tasks):
    """In one pass, it also costs the shard that was open."""
    options = {"paths": ["b.jsonl", "a.jsonl"], "skip_bad": False, "shuffle": True}
    with pytest.raises(InputError, match="line 161"):
        pack(threads=1, **options)
    Path("a.jsonl").write_bytes(as_lines(TEXTS))
    tasks.clear()
    assert "skipped.jsonl" not in pack(**options)
    assert set(tasks) == {"a.jsonl"}


def test_an_input_that_changes_during_the_run(pack, monkeypatch):
    monkeypatch.setattr(output.Output, "check_is_shared", lambda _: os.utime("b.jsonl", (1, 1)))
    with pytest.raises(InputError, match=r"b\.jsonl: it changed while it was read"):
        pack()


@pytest.mark.parametrize("is_finished", [False, True])
def test_other_settings_are_refused_unless_forced(pack, stopped, is_finished):
    pack() if is_finished else stopped("train-00002.bin")
    before = content_of("out")
    for options in ({"tokenizer": "p50k_base"}, {"seed": 1}, {"format": "npy"}):
        with pytest.raises(InputError, match=f"another {next(iter(options))}.*force=True"):
            pack(**options)
    assert content_of("out") == before
    Path("out/notes.txt").write_text("mine")
    assert pack(format="npy", force=True) == pack("right", format="npy") | {"notes.txt": b"mine"}


def test_a_finished_folder_is_checked_against_the_inputs(pack):
    right = pack()
    os.utime("b.jsonl", (1, 1))
    assert pack() == right
    with pytest.raises(InputError, match="their order"):
        pack(paths=["b.jsonl", "a.jsonl"])
    Path("b.jsonl").write_bytes(Path("b.jsonl").read_bytes().replace(b"first", b"other"))
    with pytest.raises(InputError, match=r"inputs have changed.*\(b\.jsonl\)"):
        pack()
    assert content_of("out") == right


def test_other_peoples_files_are_safe(pack):
    Path("out").mkdir()
    Path("out/train-00000.parquet").write_text("mine")
    with pytest.raises(SaveError, match="there already"):
        pack()
    with pytest.raises(InputError, match="both an input and the output"):
        pack(paths=["out/train-00000.parquet"], force=True)
    assert content_of("out") == {"train-00000.parquet": b"mine"}


def test_only_its_own_names_are_removed_from_the_unfinished_folder(pack, stopped):
    mine = dict.fromkeys(["notes.txt", "notes.json", "a.partial", "a.train.ids"], b"mine")
    Path("out/.unfinished/folder").mkdir(parents=True)
    for name, content in mine.items():
        Path("out/.unfinished", name).write_bytes(content)
    stopped("train-00002.bin")
    for options in ({}, {}, {"format": "npy", "force": True}):
        pack(**options)
        assert content_of("out/.unfinished") == mine | {"folder": False}


@pytest.mark.parametrize("name", ["train-00002.bin", "val-00007.parquet", "skipped.jsonl"])
def test_a_file_that_came_after_a_stop_is_safe(pack, stopped, name):
    stopped("train-00000.bin", threads=1)
    Path("out", name).write_text("mine")
    with pytest.raises(SaveError, match=f"{name} is there already.*force=True"):
        pack()
    assert Path("out", name).read_text() == "mine"
    assert pack(force=True) == pack("right")


@unix_only
def test_replaced_shards_keep_their_permissions_through_a_stop(pack, stopped):
    modes = {name: 0o640 if name.endswith("json") else 0o600 for name in pack()}
    for name, mode in modes.items():
        Path("out", name).chmod(mode)
    stopped("train-00002.bin", force=True)
    assert {name: Path("out", name).stat().st_mode & 0o777 for name in pack()} == modes


def test_two_runs_cannot_share_a_folder(pack):
    with output.Output(Path("out")).locked(), pytest.raises(SaveError, match="another `pack`"):
        pack()
