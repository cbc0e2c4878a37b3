"""A real trainer takes the shards as they are."""

import json

import pytest

import bytefold
from tests.support.open_models import SMOL

pytestmark = pytest.mark.full


def test_trl_trains_on_the_assistants_tokens(hub_files, tmp_path):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    chats = [
        [
            {"role": "system", "content": "Add."},
            {"role": "user", "content": f"What is {a} plus {b}?" + " Please." * (a % 4)},
            {"role": "assistant", "content": f"It makes {a + b}, friend."},
        ]
        for a in range(20)
        for b in range(5)
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(json.dumps({"messages": c}) for c in chats))
    tok, folder = bytefold.load(SMOL), tmp_path / "sft"
    options = {"format": "parquet", "chat": True, "seq_len": 128, "shuffle": True}
    bytefold.pack(tmp_path / "chats.jsonl", tok, folder, **options)

    data = datasets.load_dataset(
        "parquet", data_files=str(folder / "train-*.parquet"), split="train", cache_dir=tmp_path
    )
    config = trl.SFTConfig(
        str(tmp_path / "run"),
        max_length=None,
        max_steps=4,
        per_device_train_batch_size=2,
        learning_rate=2e-4,
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
        bf16=False,
        report_to=[],
    )
    trainer = trl.SFTTrainer(SMOL, config, train_dataset=data)
    learned = []
    for batch in trainer.get_train_dataloader():
        labels, starts = batch["labels"], batch["position_ids"] == 0
        learned += tok.decode(labels[labels != -100].tolist()).splitlines()
        assert set(batch["input_ids"][starts].tolist()) <= {tok.bos_id, tok.pad_id}
    assert sorted(learned) == sorted(f"{chat[-1]['content']}<|im_end|>" for chat in chats)
    trainer.train()
    losses = [step["loss"] for step in trainer.state.log_history if "loss" in step]
    assert len(losses) == 4 and losses[-1] < losses[0]
