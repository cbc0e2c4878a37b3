"""No image gives wrong ids, whatever becomes of it, of its source or of the installation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from vocabularies import tiny_ranks

import bytefold
from bytefold.compiler import compiled, installation
from bytefold.formats import rank_file, reading
from bytefold.registry import cache

AB, BA = (rank_file.serialize(tiny_ranks(token)) for token in (b"ab", b"ba"))
IDS = {AB: [256, 97], BA: [97, 256]}


@pytest.fixture
def path(tmp_path, empty_cache):
    return tmp_path / "tiny.tiktoken"


def ids(path, content):
    path.write_bytes(content)
    return bytefold.load(path, pattern="gpt2").encode("aba")


def test_a_whole_image_of_another_tokenizer_in_its_place(path, empty_cache):
    assert {content: ids(path, content) for content in IDS} == IDS
    first, second = (empty_cache / "compiled").iterdir()
    shutil.copyfile(first, second)
    assert {content: ids(path, content) for content in IDS} == IDS


@pytest.mark.parametrize("meddle", [lambda path: path.write_bytes(BA), Path.unlink])
def test_the_source_changes_in_mid_load(path, monkeypatch, meddle):
    read = reading.read
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read", lambda *given: (meddle(path), read(*given))[1])
        assert ids(path, AB) == IDS[AB]
    assert {content: ids(path, content) for content in IDS} == IDS


def test_the_cache_is_deleted_in_mid_load(path, empty_cache, monkeypatch):
    write = cache.write_atomically
    monkeypatch.setattr(
        cache, "write_atomically", lambda *given: (write(*given), shutil.rmtree(empty_cache))
    )
    assert ids(path, AB) == IDS[AB]


def test_another_installation_compiles_anew(path, empty_cache, monkeypatch):
    ids(path, AB)
    monkeypatch.setattr(compiled, "STAMP", ["another"])
    ids(path, AB)
    assert len(list((empty_cache / "compiled").iterdir())) == 2


def test_a_changed_reader_is_another_installation(tmp_path, monkeypatch):
    (tmp_path / "formats").mkdir()
    (reader := tmp_path / "formats" / "tekken.py").write_text("old")
    os.utime(reader, (0, 0))
    monkeypatch.setattr(installation._core, "__file__", str(tmp_path / "_core.so"))
    before = installation._stamp()
    assert installation._stamp() == before
    reader.write_text("new")
    assert installation._stamp() != before


def test_the_stamp_covers_the_code_that_compiles():
    script = (
        "import sys, bytefold.formats.reading, bytefold.formats.published\n"
        "import bytefold.compiler.pipeline\n"
        "print(*(m.__package__ for n, m in sys.modules.items() if n.startswith('bytefold')))"
    )
    packages = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    folders = {"/".join(package.split(".")[1:]) for package in packages}
    # documents/ only names the encoding that a byte-order mark stands for.
    assert folders - {"documents"} == set(installation.FOLDERS)


def test_a_user_without_a_home_leaves_nothing_in_the_current_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    monkeypatch.delenv("BYTEFOLD_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pytest.importorskip("pwd"), "getpwuid", lambda user: {}[user])
    assert ids(path, AB) == IDS[AB]
    assert {each.name for each in Path().iterdir()} == {path.name, "tmp"}
