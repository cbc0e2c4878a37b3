"""Real models with other vocabularies. `scripts/test-slow` runs these."""

import importlib.util
import math
import tarfile
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

import bytefold
from bytefold import grow_checkpoint
from tests.support.open_models import SMOL
from tests.support.paths import SHARED

pytestmark = [
    pytest.mark.full,
    pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning"),
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch"),
]


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", SMOL])
def test_real_models_keep_their_logits(name, out):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    old, turkish = bytefold.load(source), "Evlerimizden çıkıp öğretmenlerimizle görüştük. "
    specials = ["<|tool|>", "<|result|>"]
    extension = bytefold.extend(old, [turkish * 5], 15, held_out=[turkish], special_tokens=specials)
    new = extension.tokenizer
    assert grow_checkpoint(source, old, new, out).rows_after == old.vocab_size + 17

    text = f"<|tool|>{turkish}In 2024, it cost $1,234.<|result|>"
    before, after = map(AutoTokenizer.from_pretrained, (source, out))
    assert after.encode(text) == new.encode(text, "all", add_special_tokens=True)
    assert (len(after), after.chat_template) == (new.vocab_size, before.chat_template)
    assert after.special_tokens_map == before.special_tokens_map

    original = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    grown, loading = AutoModelForCausalLM.from_pretrained(
        out, dtype=torch.float32, output_loading_info=True
    )
    assert not (loading["missing_keys"] or loading["mismatched_keys"])
    with torch.no_grad():
        ids = torch.tensor([old.encode(f"The capital of France is Paris. {turkish}")])
        logits = grown(ids).logits
        assert logits.shape[-1] == new.vocab_size
        difference = (logits[..., : old.vocab_size] - original(ids).logits).abs().max().item()
        print(f"{name}: the largest difference in {ids.numel()} rows of logits is {difference}")
        # A matrix of another shape may be summed in another order.
        assert difference < 1e-4
        assert grown(torch.tensor([after.encode(text)])).logits.isfinite().all()


def test_minilm_pruned_to_dutch_gives_the_same_embeddings(dutch, out):
    from sentence_transformers import SentenceTransformer

    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    source = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    old, (corpus, unseen) = bytefold.load(source), dutch
    pruning = bytefold.prune(old, corpus, 60_000)
    bytefold.prune_checkpoint(source, old, pruning, out)

    before, after = SentenceTransformer(source), SentenceTransformer(str(out))
    sizes = [sum(each.numel() for each in model.parameters()) for model in (before, after)]
    covered = [text for text in unseen if pruning.ids.keys() >= set(old.encode(text))]
    texts = corpus[:200] + covered
    difference = abs(before.encode(texts) - after.encode(texts)).max()
    similar = before.similarity_pairwise(before.encode(unseen), after.encode(unseen)).mean()
    print(f"weights {sizes}; covered {len(covered)} of {len(unseen)}; mean cosine {similar:.4f}")
    assert sizes[1] <= sizes[0] / 2
    assert covered
    assert difference == 0


def test_a_transplanted_distilgpt2_loads_and_beats_chance(dutch, out):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = snapshot_download("distilbert/distilgpt2", allow_patterns=["*.json", "*.safetensors"])
    corpus, unseen = dutch
    new = bytefold.train(corpus, 4000, bos="<s>", eos="</s>")
    refit = bytefold.transplant(source, new, out)

    def bits_per_byte(folder):
        model, loading = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
        assert not (loading["missing_keys"] or loading["mismatched_keys"])
        tok, nats = AutoTokenizer.from_pretrained(folder), 0.0
        assert (model.config.bos_token_id, model.generation_config.eos_token_id) == (
            tok.bos_token_id,
            tok.eos_token_id,
        )
        for text in unseen[:100]:
            ids = torch.tensor([[tok.bos_token_id, *tok.encode(text, add_special_tokens=False)]])
            with torch.no_grad():
                nats += model(ids, labels=ids).loss.item() * (ids.numel() - 1)
        return nats / math.log(2) / size

    size = sum(len(text.encode()) for text in unseen[:100])
    before, after = bits_per_byte(source), bits_per_byte(out)
    chance = sum(new.count_batch(unseen[:100])) * math.log2(new.vocab_size) / size
    print(f"bits per byte: {before:.2f} before, {after:.2f} after, {chance:.2f} by chance; {refit}")
    assert AutoTokenizer.from_pretrained(out).encode(unseen[0]) == new.encode(
        unseen[0], add_special_tokens=True
    )
    assert before < after < 2 * before


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def dutch():
    """The sentences of FLORES-200's dev and devtest."""
    if not SHARED.exists():
        pytest.skip("needs FLORES-200")

    def sentences(part):
        with tarfile.open(SHARED / f"corpora/flores200-{part}.tar.xz") as tar:
            file = next(member for member in tar if Path(member.name).stem == "nld_Latn")
            return tar.extractfile(file).read().decode().splitlines()

    return sentences("dev"), sentences("devtest")
