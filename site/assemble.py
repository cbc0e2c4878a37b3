"""Puts the site together from what `scripts/build-site` has compiled. It runs in .venv."""

import base64
import gzip
import hashlib
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import bytefold
from bytefold._util.files import new_folder
from bytefold.errors import BytefoldError
from bytefold.formats.published import ENCODINGS
from bytefold.playground import quotes
from bytefold.playground.static_files import static_files
from bytefold.registry import downloads

HERE, PACKAGE = Path(__file__).parent, Path(bytefold.__file__).parent
WHEEL_TAG = "cp313-cp313-pyodide_2025_0_wasm32"
#: The page runs nothing whose path starts so.
UNUSED = (
    *("bytefold/cli/", "bytefold/packing/", "bytefold/tiktoken/", "bytefold/transformers/"),
    *("bytefold/playground/static/", "bytefold/training/checkpoints/", "regex/tests/"),
    *("_pyrepl/", "concurrent/futures/process.", "curses/", "dbm/", "http/cookie", "http/server."),
    *("logging/config.", "logging/handlers.", "multiprocessing/", "tomllib/", "unittest/"),
    *("urllib/request.", "wsgiref/", "xml/dom/", "xml/sax/", "xmlrpc/", "zoneinfo/"),
    *("_pydatetime.", "_pyio.", "argparse.", "bdb.", "cProfile.", "configparser.", "doctest."),
    *("ftplib.", "imaplib.", "modulefinder.", "optparse.", "pdb.", "pickletools.", "plistlib."),
    *("poplib.", "profile.", "pstats.", "pydoc.", "smtplib.", "tarfile.", "timeit.", "trace."),
)
#: It runs in the Python of the tools, whose bytecode is Pyodide's.
COMPILE = """
import compileall, sys
from py_compile import PycInvalidationMode
folder = sys.argv[1]
options = dict(legacy=True, quiet=1, stripdir=folder, optimize=int(sys.argv[2]))
sys.exit(not compileall.compile_dir(
    folder, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH, **options
))
"""
POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'self'; base-uri 'none'; form-action 'none'\">"
)


def files_in(folder: Path, prefix: str = "") -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    found = {prefix + path.relative_to(folder).as_posix(): path for path in paths}
    wanted = (name for name in found if "__pycache__" not in name)
    return {name: found[name].read_bytes() for name in wanted if not name.endswith((".so", ".pyd"))}


def zipped(files: dict[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def as_bytecode(files: dict[str, bytes], tools: Path) -> dict[str, bytes]:
    """Compiling at each visit would take seconds. Pyodide's own code needs its docstrings."""
    compiled = {}
    for keeps_docstrings in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                is_pyodides = name.startswith(("pyodide/", "_pyodide/"))
                if is_pyodides == keeps_docstrings and not name.startswith(UNUSED):
                    (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
            level = "0" if keeps_docstrings else "2"
            python = tools / "environment/bin/python"
            subprocess.run([python, "-I", "-c", COMPILE, folder, level], check=True)
            compiled |= files_in(Path(folder))
    return {name: content for name, content in compiled.items() if not name.endswith(".py")}


def runtime(tools: Path, core: bytes) -> dict[str, bytes]:
    """All that Python needs before it can answer."""
    with zipfile.ZipFile(tools / "pyodide/python_stdlib.zip") as archive:
        library = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    packages = files_in(PACKAGE, "bytefold/") | files_in(tools / "packages")
    packages = {name: content for name, content in packages.items() if ".dist-info/" not in name}
    own = {
        name: (tools / "pyodide" / name).read_bytes() for name in ("pyodide.js", "pyodide.asm.js")
    }
    lock = json.loads((tools / "pyodide/pyodide-lock.json").read_bytes()) | {"packages": {}}
    return own | {
        "pyodide.asm.wasm": (tools / "pyodide/pyodide.asm.wasm").read_bytes(),
        "pyodide-lock.json": json.dumps(lock).encode(),
        "python_stdlib.zip": zipped(as_bytecode(library, tools)),
        "packages.zip": zipped(as_bytecode(packages, tools)),
        "_core.so": core,
        "_regex.so": (tools / "packages/regex/_regex.so").read_bytes(),
    }


def vocabularies() -> dict[str, bytes]:
    """`obtain` checks each against its hash. One that cannot be had is left out."""
    found = {}
    for file in dict.fromkeys(encoding.files[0] for encoding in ENCODINGS.values()):
        try:
            found[file.name] = downloads.obtain(file)
        except BytefoldError as error:
            print(f"Left out: {str(error).splitlines()[0]}", file=sys.stderr)
    if not found:
        sys.exit("Error: there is no vocabulary. Run `bytefold fetch` where there is a network.")
    return found


def wheel(core: bytes) -> dict[str, bytes]:
    name = f"bytefold-{bytefold.__version__}"
    about = f"Wheel-Version: 1.0\nGenerator: bytefold\nRoot-Is-Purelib: false\nTag: {WHEEL_TAG}\n"
    files = files_in(PACKAGE, "bytefold/") | {
        "bytefold/_core.cpython-313-wasm32-emscripten.so": core,
        f"{name}.dist-info/METADATA": (
            distribution("bytefold").read_text("METADATA") or ""
        ).encode(),
        f"{name}.dist-info/WHEEL": about.encode(),
    }
    record, lines = f"{name}.dist-info/RECORD", []
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines.append(f"{path},sha256={digest},{len(content)}\n")
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    return {f"{name}-{WHEEL_TAG}.whl": zipped(files, zipfile.ZIP_DEFLATED)}


def notices(tools: Path) -> bytes:
    parts = [
        "This site has Pyodide (Mozilla Public License 2.0, https://github.com/pyodide/pyodide), "
        "which has Python (Python Software Foundation License), and OpenAI's vocabularies "
        "(MIT License, https://github.com/openai/tiktoken). It also has these packages."
    ]
    for path in sorted((tools / "packages").glob("*.dist-info/**/LICENSE*")):
        parts += [path.relative_to(tools / "packages").parts[0], path.read_text("utf-8")]
    return "\n\n".join(parts).encode()


def site(tools: Path) -> dict[str, bytes]:
    core = (tools / "target/wasm32-unknown-emscripten/release/_core.wasm").read_bytes()
    page = {name or "index.html": content for name, (content, _) in static_files().items()}
    page["index.html"] = page["index.html"].replace(b"<title>", POLICY.encode() + b"\n  <title>")
    page |= {path.name: path.read_bytes() for path in HERE.glob("*.js")}
    # A host may compress nothing, and may take a file that ends in .gz for its own.
    large = {
        f"{folder}/{name}.gzipped": gzip.compress(content, mtime=0)
        for folder, files in (("runtime", runtime(tools, core)), ("vocabularies", vocabularies()))
        for name, content in files.items()
    }
    settings = {
        "page": sorted(page),
        "sizes": {name.removesuffix(".gzipped"): len(content) for name, content in large.items()},
        "prices": quotes.table(),
    }
    everything = hashlib.sha256(json.dumps(settings).encode())
    for content in (page | large).values():
        everything.update(content)
    settings |= {"build": everything.hexdigest()[:16], "hub": "https://huggingface.co/"}
    page["settings.js"] = f"const SETTINGS = {json.dumps(settings)};\n".encode()
    return page | large | wheel(core) | {"NOTICES.txt": notices(tools)}


def main(tools: Path, output: Path) -> None:
    files = site(tools)
    with new_folder(output) as partial:
        for name, content in files.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_bytes(content)
    print(f"{output}: {len(files)} files, {sum(map(len, files.values())) / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
