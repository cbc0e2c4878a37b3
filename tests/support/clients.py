"""Real clients of transformers' tokenizers. Each runs as a program, and prints what it got:

    python -m tests.support.clients NAME

With BYTEFOLD_ACCELERATE=1, bytefold is installed first: by the server's own loader of plugins, or
else by us.
"""

import json
import pickle
import sys
from types import SimpleNamespace

from huggingface_hub import snapshot_download

from bytefold.transformers import plugin, status
from tests.support import texts
from tests.support.open_models import MINILM, ROBERTA, SMOL, T5

STORY = "Ada Lovelace met Charles Babbage in London. The café in Zürich opens at 7. "
LINES = [STORY, "Ça coûte 12 €, 世界 🚲", *(text[:300] for text in texts.corpus("manual", False))]


def ner():
    import transformers

    options = {"aggregation_strategy": "first", "stride": 16}
    pipeline = transformers.pipeline("ner", "dslim/bert-base-NER", **options)
    return pipeline.tokenizer, pipeline([STORY, STORY * 40])


def question_answering():
    import transformers

    name = "distilbert/distilbert-base-cased-distilled-squad"
    pipeline = transformers.pipeline("question-answering", name)
    context = STORY * 8 + "Bo rows the boat. " + STORY * 8
    options = {"max_seq_len": 96, "doc_stride": 24, "top_k": 3}
    return pipeline.tokenizer, pipeline(question="Who rows?", context=context, **options)


def generation():
    import transformers

    pipeline = transformers.pipeline("text-generation", SMOL)
    chat = [{"role": "user", "content": "Name three colours."}]
    answers = [pipeline(each, max_new_tokens=12, do_sample=False) for each in (chat, STORY)]
    return pipeline.tokenizer, answers


def embeddings():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM)
    return model.tokenizer, model.encode([*LINES, STORY * 40]).tolist()


def dataset():
    import datasets
    import transformers

    tok = transformers.AutoTokenizer.from_pretrained(ROBERTA)

    def encode(batch):
        encoded = tok(batch["text"], truncation=True, max_length=32, return_offsets_mapping=True)
        words = list(map(encoded.word_ids, range(len(batch["text"]))))
        return {**encoded, "words": words, "ours": [status(tok).encoding] * len(words)}

    mapped = datasets.Dataset.from_dict({"text": LINES * 50}).map(encode, batched=True, num_proc=2)
    assert set(mapped["ours"]) == {status(tok).encoding}
    return tok, mapped.remove_columns("ours").to_list()


def collator():
    import torch
    import transformers

    tok = transformers.AutoTokenizer.from_pretrained(T5)
    collate = transformers.DataCollatorForSeq2Seq(tok, pad_to_multiple_of=8)
    rows = [tok(line, text_target=line[:20]) for line in LINES]
    loaders = [
        torch.utils.data.DataLoader(rows, 2, collate_fn=collate, num_workers=2),
        torch.utils.data.DataLoader(
            LINES,
            2,
            collate_fn=lambda lines: tok(
                lines, padding=True, return_tensors="pt", return_length=True
            ),
            num_workers=2,
        ),
    ]
    batches = [batch for loader in loaders for batch in loader]
    return tok, [{k: (str(v.dtype), v.tolist()) for k, v in batch.items()} for batch in batches]


def vllm():
    from vllm import SamplingParams
    from vllm.plugins import load_general_plugins
    from vllm.tokenizers import get_tokenizer
    from vllm.tokenizers.hf import maybe_make_thread_pool
    from vllm.v1.engine.detokenizer import FastIncrementalDetokenizer, IncrementalDetokenizer

    load_general_plugins()
    found = []
    for name in (T5, SMOL):
        # With a Hub id, it imports its code for GPUs.
        folder = snapshot_download(name, allow_patterns=["tokenizer*", "config.json", "special*"])
        tok = pickle.loads(pickle.dumps(maybe_make_thread_pool(get_tokenizer(folder), 2)))
        for line in LINES:
            encoded = tok(line, return_offsets_mapping=True, truncation=True, max_length=200)
            ids = [*encoded["input_ids"], len(tok) + 7, tok.eos_token_id, *tok.encode(LINES[1])]
            for skip in (True, False):
                options = {"skip_special_tokens": skip, "spaces_between_special_tokens": False}
                request = SimpleNamespace(
                    request_id="",
                    prompt_token_ids=ids[:7],
                    sampling_params=SamplingParams(**options),
                )
                stream = IncrementalDetokenizer.from_new_request(tok, request)
                assert isinstance(stream, FastIncrementalDetokenizer)
                for id in ids[7:]:
                    stream.update([id], False)
                    found.append(stream.get_next_output_text(False, True))
                if status(tok).decoding:
                    assert len(stream.stream._steps()) == len(ids) - 7
            found += [encoded.data, tok.decode(ids)]
    found.append(tok.apply_chat_template([{"role": "user", "content": STORY}], return_dict=False))
    return tok, found


def sglang():
    from sglang.srt.hf_transformers.tokenizer import get_tokenizer
    from sglang.srt.plugins import load_plugins

    load_plugins()
    tok = get_tokenizer(SMOL)
    rows = [*tok(LINES)["input_ids"], [*tok.encode(STORY), len(tok) + 7]]
    options = {"skip_special_tokens": True, "spaces_between_special_tokens": True}
    return tok, [rows, tok.batch_decode(rows, **options)]


if __name__ == "__main__":
    client = globals()[sys.argv[1]]
    if client not in (vllm, sglang):
        plugin.register()
    tok, result = client()
    print(json.dumps({"result": result, "status": vars(status(tok))}, default=float))
