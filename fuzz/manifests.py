"""A folder of shards with its manifest, and a forecast's lock."""

import json
import shutil
import warnings
from itertools import islice
from pathlib import Path

import bytefold
from bytefold.packing import manifest
from fuzz.tools import damage, samples, trial

DATA = Path(__file__).parents[1] / "tests" / "data"
FORMATS = ["megatron", "llmc", "nanogpt", "npy", "parquet"]
SAMPLES = [*FORMATS, "chats/megatron", "chats/parquet"]
VALUES = [*FORMATS, "val", "uint32", "int32", "train-00001.bin", "train-00000.offsets", "gpt-4o"]


def run(random, folder):
    with trial.may_refuse(), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", bytefold.BytefoldWarning)
        random.choice([_shards, _shards, _lock])(random, folder)


def _shards(random, folder):
    shutil.copytree(DATA / "shards" / random.choice(SAMPLES), folder, dirs_exist_ok=True)
    path = folder / manifest.NAME
    if random.randrange(2):
        # With a right checksum, as if another program had written it.
        data = json.loads(path.read_bytes())
        del data["checksum"]
        data = damage.to_data(random, data, VALUES)
        path.write_text(json.dumps(data | {"checksum": manifest._checksum(data)}))
    else:
        path = random.choice(sorted(folder.iterdir()))
        whole = path.read_bytes()
        content = damage.to_bytes(random, whole)
        path.write_bytes(random.choice([content, content[: len(whole)].ljust(len(whole))]))
        if path.name != manifest.NAME and path.read_bytes() != whole:
            assert bytefold.Shards(folder).verify(threads=1), "the damage went unseen"
    shards = bytefold.Shards(folder, random.choice(["train", "val"]))
    json.dumps([shards.manifest, shards.verify(threads=1), repr(shards)])
    for document in [*islice(shards, 5), *([shards[-1]] if shards else [])]:
        assert document.ndim == 1
    for at in range(min(len(shards), 2)):
        json.dumps([shards.summary, shards.seq_lengths(at), shards.assistant_mask(at).tolist()])


def _lock(random, folder):
    (folder / "tokenizer.json").write_bytes(samples.trained("bpe"))
    data = json.loads((DATA / "forecast-v1.lock").read_bytes())
    data["tokenizer"] |= {"source": "tokenizer.json", "is_file": True}
    (folder / "lock").write_bytes(damage.to_json(random, data, VALUES))
    prices = random.choice([{}, {"input_price": 1.0}])
    repr(bytefold.check_forecast(folder / "lock", **prices))
