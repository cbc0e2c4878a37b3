"""What a command writes costs the user no file, and is not what it reads."""
# ruff: noqa: F811 (an imported fixture)

import json
import sys
from pathlib import Path

import pytest
from budget_commands import run, write  # noqa: F401

import bytefold

TEXT = "the cat sat on the mat, and the dog sat on the log\n" * 5
SWEEP = ["sweep", "d", "--sizes", "260,264", "--held-out", "held.txt"]
WRITERS = [
    ["forecast", "d", "--html", "d/out.html"],
    ["compare", "d", "-t", "gpt2", "--html", "d/out.html"],
    [*SWEEP, "--html", "d/out.html"],
    [*SWEEP, "--chart", "d/out.svg"],
    [*SWEEP, "--chart", "d/out.png"],
    ["show", "a", "--html", "d/out.html"],
    ["explain", "a", "--html", "d/out.html"],
    ["explain", "--train", "d", "--merges", "1", "--html", "d/out.html"],
]


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_report_replaces_only_a_report_and_does_not_read_it(run, command):
    output = Path(command[-1])
    write({"d/a.txt": TEXT, "held.txt": TEXT, output: "<p>mine"})
    assert "is there already" in run(*command, status=1)[1]
    assert output.read_text() == "<p>mine"
    output.unlink()
    assert run(*command)[0] == run(*command)[0]


def test_a_lock_and_a_tokenizer_are_not_read_on_the_second_run(run):
    write({"d/a.txt": TEXT})
    assert [bytefold.forecast("d", lock="d/b.lock").documents for _ in "12"] == [1, 1]
    for output in ("d/t.json", "d/t"):
        first, second = (run("train", "d", "-o", output, "--force", "--json")[0] for _ in "12")
        assert first["fingerprint"] == second["fingerprint"]


@pytest.mark.parametrize("command", WRITERS[:3], ids=" ".join)
def test_files_are_written_before_anything_is_printed(run, command, monkeypatch):
    write({"d/a.txt": TEXT, "held.txt": TEXT})
    seen = []
    monkeypatch.setattr(sys.stdout, "write", lambda _: seen.append(Path(command[-1]).exists()))
    run(*command)
    assert set(seen) == {True}


def test_a_rank_files_special_tokens_are_printed(run):
    write({"a.txt": TEXT})
    err = run("train", "a.txt", "--merges", 2, "--special-token", "<x>", "-o", "t.tiktoken")[1]
    assert '{"<x>": 258}' in err


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_folder_gets_the_settings_of_its_source(run, in_a_file):
    from transformers import AutoTokenizer

    specials = ["<|endoftext|>", "<|go|>", "<|stop|>"]
    bytefold.train([TEXT], merges=5, special_tokens=specials).save("model")
    template = "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"
    config = {"bos_token": {"content": "<|go|>"}, "eos_token": "<|stop|>", "pad_token": "<pad>"}
    config |= {"model_max_length": 77, "tokenizer_class": "BertTokenizer"}
    config |= {} if in_a_file else {"chat_template": template}
    write({"model/tokenizer_config.json": json.dumps(config)})
    write({"model/chat_template.jinja": template} if in_a_file else {})

    chat = [{"role": "user", "content": "the cat"}]
    ids = bytefold.load("model").encode("<|go|>the cat<|stop|>", "all")
    for command in (["convert", "model"], ["extend", "-t", "model", "--special-token", "<x>"]):
        assert "names <pad>, left out" in run(*command, "-o", command[0])[1]
        theirs = AutoTokenizer.from_pretrained(command[0])
        assert (theirs.eos_token, theirs.model_max_length) == ("<|stop|>", 77)
        assert theirs.apply_chat_template(chat, return_dict=False) == ids
        assert bytefold.count_chat(chat, command[0]).ids == ids
        assert "no chat template" in run(*command, "-o", f"{command[0]}.json")[1]

    edited = Path("convert/tokenizer_config.json")
    edited.write_text(edited.read_text().replace(": 77", ": 78"))
    assert "keeps its" in run("convert", "model", "convert", "--force")[1]
    assert json.loads(edited.read_text())["model_max_length"] == 78
