"""Runs a target under atheris, which steers its choices towards new code.

    python -m fuzz tokenizer_json -max_total_time=600
    python -m fuzz tokenizer_json crash-0a1b...    # repeats a fault

The options are libFuzzer's. An input that takes 20 seconds or 2 GB is a fault too.
"""

import os
import random
import sys
import tempfile
from importlib import import_module

import atheris

import fuzz

_OPTIONS = [
    "-timeout=20",
    "-rss_limit_mb=2048",
    "-max_len=512",
    "-len_control=0",
    "-reduce_inputs=0",
]


class Steered(random.Random):
    """Takes its choices from the fuzzer's bytes, and goes on at random when those run out."""

    def __init__(self, data):
        super().__init__(data)
        self._unused = data

    def getrandbits(self, bits):
        size = (bits + 7) // 8
        taken, self._unused = self._unused[:size], self._unused[size:]
        return int.from_bytes(taken, "little") % 2**bits if taken else super().getrandbits(bits)

    def random(self):
        return self.getrandbits(16) / 2**16


def main(target=None, *options):
    if target not in fuzz.TARGETS:
        sys.exit(f"{__doc__}\nThe targets: {', '.join(fuzz.TARGETS)}")
    with tempfile.TemporaryDirectory() as cache, atheris.instrument_imports(include=["bytefold"]):
        os.environ.update(BYTEFOLD_CACHE_DIR=cache, BYTEFOLD_OFFLINE="1")
        os.environ["RUST_BACKTRACE"] = "0"  # The reference libraries often panic.
        import_module(f"fuzz.{target}")
        arguments = [sys.argv[0], *_OPTIONS, "-print_final_stats=1", *options]
        atheris.Setup(arguments, lambda data: fuzz.run(target, Steered(data)))
        atheris.Fuzz()


main(*sys.argv[1:])
