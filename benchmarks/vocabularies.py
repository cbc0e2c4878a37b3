"""Prints the figures of docs/training.md on fair BPE, superword BPE and WordPiece.

    python benchmarks/vocabularies.py parity flores200-dev/ flores200-devtest/
    python benchmarks/vocabularies.py wordpiece corpus.jsonl
    python benchmarks/vocabularies.py superwords corpus.jsonl

A corpus has a field `text`, and every tenth record is held out. The peer is tokenizers 0.23.
"""

import argparse
import json
import time
from pathlib import Path

import tokenizers
from tokenizers import models, pre_tokenizers, trainers

import bytefold

SIZE = 32_768
PARITY_MERGES, LANGUAGES = 6_000, 30


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def their_count(tok, texts):
    return sum(len(each.ids) for each in tok.encode_batch(texts))


def parity(dev, devtest):
    """Half of dev is learned from and half is the parallel text. devtest is held out."""
    files = sorted(dev.iterdir())
    files = [files[number * len(files) // LANGUAGES] for number in range(LANGUAGES)]
    lines = [file.read_text("utf-8").splitlines() for file in files]
    unseen = [(devtest / f"{file.stem}.devtest").read_text("utf-8").splitlines() for file in files]
    sources, parallel = [own[::2] for own in lines], [own[1::2] for own in lines]
    options = {"merges": PARITY_MERGES, "pattern": "gpt2"}
    ours, seconds = timed(lambda: bytefold.train(sources, parity=parallel, **options))

    theirs = tokenizers.Tokenizer(models.BPE())
    theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    oracle = trainers.ParityBpeTrainer(
        num_merges=PARITY_MERGES, min_frequency=2, initial_alphabet=alphabet, show_progress=False
    )
    _, their_seconds = timed(
        lambda: oracle.train_from_iterator(theirs, train_iterators=sources, dev_iterators=parallel)
    )
    plain = bytefold.train(sources, **options)
    costs = {
        "plain": [sum(plain.count_batch(texts)) for texts in unseen],
        "fair": [sum(ours.count_batch(texts)) for texts in unseen],
        "tokenizers": [their_count(theirs, texts) for texts in unseen],
    }
    for name, own in costs.items():
        print(f"{name}: the dearest language costs {max(own) / min(own):.2f} times the cheapest")
    ratios = [a / b for a, b in zip(costs["fair"], costs["tokenizers"], strict=True)]
    print(f"tokens, to tokenizers': from {min(ratios):.3f} to {max(ratios):.3f}")
    print(f"{seconds:.2f} s against {their_seconds:.2f} s: {their_seconds / seconds:.1f} times")


def parts(corpus):
    with corpus.open(encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    return [text for number, text in enumerate(texts) if number % 10], texts[::10]


def wordpiece(corpus):
    texts, unseen = parts(corpus)
    ours, seconds = timed(lambda: bytefold.train([texts], SIZE, algorithm="wordpiece"))
    theirs = tokenizers.Tokenizer(models.WordPiece(max_input_chars_per_word=1000))
    theirs.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(
        vocab_size=SIZE, special_tokens=["[UNK]"], show_progress=False
    )
    _, their_seconds = timed(lambda: theirs.train_from_iterator(texts, trainer))
    ratio = sum(ours.count_batch(unseen)) / their_count(theirs, unseen)
    print(f"tokens, to tokenizers': {ratio:.4f}; {seconds:.1f} s against {their_seconds:.1f} s")


def superwords(corpus):
    """It also saves the two tokenizers, for `benchmarks/race`."""
    texts, unseen = parts(corpus)
    counts = {}
    for algorithm in ("bpe", "superbpe"):
        tok = bytefold.train([texts], SIZE, algorithm=algorithm)
        tok.save(f"{algorithm}.json")
        counts[algorithm] = sum(tok.count_batch(unseen))
    print(f"{1 - counts['superbpe'] / counts['bpe']:.1%} fewer tokens than BPE")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (parity, wordpiece, superwords)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("paths", nargs="+", type=Path)
    given = parser.parse_args()
    tasks[given.task](*given.paths)
