"""Does each job once with the bytefold that is installed, on any system, in a temporary folder.

With --extras, the jobs that need one must work. Without, each must say how to install it.
"""

import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
from pathlib import Path

import bytefold

ROOT = Path(__file__).resolve().parents[1]
BYTEFOLD = shutil.which("bytefold", path=sysconfig.get_path("scripts"))
HUB_ID = "HuggingFaceTB/SmolLM2-135M-Instruct"

#: A command, and something that it prints.
JOBS = {
    "train reports --vocab-size 400 -o own.json": "400",
    "train reports --algorithm unigram --vocab-size 150 -o unigram.json": "150",
    "convert own.json own.tiktoken": "own.tiktoken",
    "extend reports -t own.json --merges 9 -o more.json": "more.json",
    "prune reports -t more.json --vocab-size 300 -o less.json": "300",
    "encode -t own.json ~": "126",
    "decode -t own.json 104 105": "hi",
    "show -t own.json 🚲": "f0",
    "explain -t own.json depo --html steps.html": "steps.html",
    "explain --train --counts 'evler 3, evde 2' --merges 2": "ev",
    "info -t unigram.json": "Unigram",
    "vocab -t own.json 126": "~",
    "count -t own.json reports --exclude '0[3-6]*'": "02-bakim.txt",
    "count -t own.json legacy.txt page.html": "page.html",
    "count -t own.json --json hello.eml": '"words": 2',
    "count -t own.json rows.jsonl.gz --field text": "rows.jsonl.gz",
    "split -t own.json reports --max-tokens 50": "01-depo.txt",
    "diff -t own.json --text a --text 'a '": "space",
    "check -t own.json --text 'a\u200bb'": "ZERO WIDTH SPACE",
    "cost --input-tokens 1k --requests 1k -m gpt-4o": "$2.50",
    "forecast reports -t own.json --input-price 1 --volume 1k --lock budget.lock": "$",
    "forecast --check budget.lock": "",
    "compare reports -t own.json -t more.json": "more.json",
    "compare --language tr -t o200k_base": "Turkish",
    "pack rows.jsonl.gz -t own.json --end-token none --format megatron -o shards": "tokens",
    "pack --verify shards": "tokens",
    "list": "o200k_base",
    f"encode -t {HUB_ID} 'hello world'": "28120 905",
    f"""count --chat -t {HUB_ID} --text '[{{"role": "user", "content": "Hi"}}]'""": "31",
}
#: A command, its extra, and something that it prints.
EXTRA_JOBS = {
    "sweep reports --sizes 300,400 --held-out page.html --chart sizes.svg": ("charts", "400"),
    "count -t own.json hello.pdf": ("documents", "hello.pdf"),
    "count -t own.json --json hello.rtf": ("documents", '"words": 1'),
    "pack reports -t own.json --end-token none --format parquet -o table": ("parquet", "tokens"),
}


def write_inputs():
    shutil.copytree(ROOT / "docs/examples/reports", "reports")
    text = Path("reports/06-enerji.txt").read_text("utf-8")
    Path("legacy.txt").write_bytes(text.encode("cp1254"))
    Path("page.html").write_text("<html><p>Hello</p></html>")
    Path("rows.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": text}).encode()))
    Path("hello.eml").write_text("Subject: Hello\n\nthere")
    Path("hello.rtf").write_text("{\\rtf1 Hello}")
    Path("hello.txt.zst").write_bytes(b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0Hello")
    Path("hello.pdf").write_text(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        "2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj\n"
        "3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n"
        "4 0 obj <</Length 31>> stream\nBT /F 9 Tf 9 9 Td (Hello) Tj ET\nendstream endobj\n"
        "trailer <</Root 1 0 R>>\n%%EOF"
    )


def expect(line, shown, status=0):
    done = subprocess.run(
        [BYTEFOLD, *shlex.split(line)], capture_output=True, encoding="utf-8", timeout=300
    )
    printed = done.stdout + done.stderr
    if done.returncode != status or shown not in printed or "Traceback" in printed:
        sys.exit(f"bytefold {line}\nshould print {shown!r} and end with {status}:\n{printed}")


def try_python():
    from bytefold import tiktoken

    assert ROOT / "src" not in Path(bytefold.__file__).parents, "this is not an installed package"
    own = bytefold.load("own.json")
    assert list(map(own.decode, own.encode_batch(["depo", "🚲"]))) == ["depo", "🚲"]
    assert own.decode(bytefold.Shards("shards")[0]) == Path("legacy.txt").read_text("cp1254")
    ranks = tiktoken.load.load_tiktoken_bpe("own.tiktoken")
    encoding = tiktoken.Encoding("own", pat_str=r"\w+", mergeable_ranks=ranks, special_tokens={})
    assert encoding.encode("depo") == own.encode("depo")


def try_formats():
    import office_oxide
    import openpyxl
    import pyarrow
    import pyarrow.parquet

    book = openpyxl.Workbook()
    book.active.append(["~~~"])
    book.save("sheet.xlsx")
    deck = office_oxide.PptxWriter()
    deck.set_slide_title(deck.add_slide(), "Hello there")
    deck.save("deck.pptx")
    pyarrow.parquet.write_table(pyarrow.table({"text": ["~~~"]}), "rows.parquet")
    expect("count -t own.json --json hello.txt.zst", '"bytes": 5')
    expect("count -t own.json --json sheet.xlsx", '"words": 1')
    expect("count -t own.json --json deck.pptx", '"words": 2')
    expect("count -t own.json --json rows.parquet --field text", '"tokens": 3')
    expect("pack rows.parquet -t own.json --end-token none --format npy -o rows", "3 tokens")


def try_playground():
    line = [BYTEFOLD, "serve", "-t", "own.json", "--port", "0", "--no-browser"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().rstrip("/")
            assert b"<title>" in direct.open(address).read()
            answer = json.load(direct.open(f"{address}/api/tokenize", b'{"text": "~"}'))
            assert answer["tokens"][0]["id"] == 126
        finally:
            server.terminate()


def try_all(has_extras):
    write_inputs()
    for line, shown in JOBS.items():
        expect(line, shown)
    try_python()
    if has_extras:
        for line, (_, shown) in EXTRA_JOBS.items():
            expect(line, shown)
        try_formats()
        try_playground()
    else:
        needs = {line: extra for line, (extra, _) in EXTRA_JOBS.items()}
        needs |= {"serve -t own.json": "playground", "count -t own.json reports --ray": "ray"}
        for line, extra in needs.items():
            expect(line, f'pip install ".[{extra}]"', status=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(BYTEFOLD_CACHE_DIR=f"{folder}/cache", PYTHONIOENCODING="utf-8")
        os.chdir(folder)
        try_all("--extras" in sys.argv)
    print("Every job works.")
