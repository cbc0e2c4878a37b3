"""Chat logs: each answer is output, and the history is sent again."""
# ruff: noqa: F811 (an imported fixture)

import json
import random
import shlex
import warnings

import pytest
import tiktoken

import bytefold
from bytefold.tokenizer import Tokenizer
from tests.support import chat_requests
from tests.support.budget_commands import run, tiered, write  # noqa: F401

CLAUDE = "claude-sonnet-4-5"
CALL = {"type": "function", "function": {"name": "tide", "arguments": '{"port": "Oban"}'}}
TOOL = {"type": "function", "function": {"name": "tide", "description": "The tide."}}


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def tokens(*texts):
    return sum(len(tiktoken.get_encoding("o200k_base").encode(text)) for text in texts)


def bill(record, **terms):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return bytefold.cost(text=json.dumps(record), chat=True, **terms).total


def test_the_answer_is_output():
    found = bill({"model": "gpt-4o", "messages": said("Hi", "word " * 1000)})
    assert (found.requests, found.input_tokens, found.output_tokens) == (1, 8, 1001)
    assert found.cost == 0.01003 and not found.input_only


@pytest.mark.parametrize("seed", range(12))
def test_a_conversation_costs_what_its_requests_do(seed):
    chance = random.Random(seed)
    messages, requests, written = [{"role": "system", "content": "Be brief."}], [], []
    tools = {"tools": [TOOL]} if seed % 2 else {}
    for _ in range(chance.randint(1, 6)):
        messages.append({"role": "user", "name": "ayşe", "content": "Kaç? " * chance.randint(0, 9)})
        if chance.random() < 0.4:
            requests.append(list(messages))
            written += CALL["function"].values()
            messages.append({"role": "assistant", "tool_calls": [CALL]})
            messages.append({"role": "tool", "content": "06:12"})
        requests.append(list(messages))
        written.append("Altı. " * chance.randint(0, 9))
        messages.append({"role": "assistant", "content": written[-1]})
    found = bill({"messages": messages, **tools}, model="gpt-4o", output_tokens=999)
    inputs = [bytefold.count_chat({"messages": it, **tools}, "gpt-4o").tokens for it in requests]
    assert (found.requests, found.input_tokens) == (len(requests), sum(inputs))
    assert found.output_tokens == tokens(*written)


def test_a_long_conversation_is_counted_in_linear_time(monkeypatch):
    calls, count = [], Tokenizer.count
    monkeypatch.setattr(Tokenizer, "count", lambda *given: calls.append(1) or count(*given))
    found = bill(said(*["a"] * 2000), model=["gpt-4o", "gpt-4o-mini", "gpt-5"])
    assert found.input_tokens == sum(8 + 10 * turn for turn in range(1000)) and len(calls) < 4100


def test_a_typed_request_is_not_decoded_again(run):
    command = ("cost", "--chat", "-m", "gpt-4o", "--text", '[{"role": "user", "content": "şoför"}]')
    assert run(*command, "--encoding", "cp1252") == run(*command)


def test_an_answer_under_another_role_is_never_taken_for_input():
    for role in ("Assistant", "model", "ai"):
        assert not bill([*said("a"), {"role": role, "content": "b"}], model="gpt-4o").input_only
    with pytest.raises(bytefold.InputError, match="'agent', which may or may not be an answer"):
        bill([*said("a"), {"role": "agent", "content": "b"}], model="gpt-4o")


def test_what_is_one_request():
    history = said("a", "b", "c")
    assert bill(history, model="gpt-4o", output_tokens=7).requests == 1
    greeting = [{"role": "assistant", "content": "Welcome."}, *said("a", "b")]
    assert bill(greeting, model="gpt-4o").requests == 1
    started = {"messages": said("a", "b", "c", "d"), "continue_final_message": True}
    assert bill(started, model="gpt-4o").input_only


def test_a_sharegpt_log_is_a_conversation_even_if_it_ends_unanswered(run):
    turns = [{"from": who, "value": "a"} for who in ("human", "gpt", "human")]
    write({"a.json": json.dumps([{"conversations": turns}])})
    found, err = run("cost", "--chat", "a.json", "-m", "gpt-4o", "--json")
    assert (found["total"]["requests"], found["total"]["input_tokens"]) == (2, 8 + 18)
    assert "1 of the requests have no answer" in err
    assert bill({"conversations": turns}, model="gpt-4o", output_tokens=9).output_tokens == 1 + 9
    assert 'no "model"; name one with --model' in run("cost", "--chat", "a.json", status=1)[1]


def test_each_turn_has_its_own_tier_and_window(tiered):
    talk = said("a " * 150_000, "b", "a " * 100_000, "b")
    terms = {"model": tiered, "tokenizer": "gpt-4o", "context_window": 200_000}
    whole, turns = bill(talk, **terms), [bill(talk[:n], output_tokens=1, **terms) for n in (1, 3)]
    assert whole.cost == pytest.approx(sum(turn.cost for turn in turns))
    assert whole.over_context_window == 1


@pytest.mark.filterwarnings("ignore:not counted")
def test_a_template_counts_each_turn_whole(load, tmp_path):
    load("gpt2").save(tmp_path / "m")
    # It keeps only the last two messages, so the turns do not add up.
    template = "{% for m in messages[-2:] %}{{ m.content }}\n{% endfor %}"
    (tmp_path / "m" / "chat_template.jinja").write_text(template)
    talk, folder = said("one", "two", "three", "four", "five", "six seven"), str(tmp_path / "m")
    found = bill(talk, tokenizer=folder, input_price=1, output_price=1)
    assert found.input_tokens == sum(
        bytefold.count_chat(talk[:n], folder).tokens for n in (1, 3, 5)
    )
    assert found.output_tokens == 4


@pytest.mark.parametrize(
    ("model", "key", "turns"),
    [
        (CLAUDE, "messages", said("q1", "a1", "q2", "a2")),
        ("gpt-5", "input", said("q1", "a1", "q2", "a2")),
        (
            "gemini-2.5-flash",
            "contents",
            [
                {"role": role, "parts": [{"text": text}]}
                for role, text in zip(("user", "model") * 2, ("q1", "a1", "q2", "a2"), strict=True)
            ],
        ),
    ],
)
def test_a_vendor_is_asked_about_each_turn(vendors, model, key, turns):
    assert bill({key: turns}, model=model, vendor=True).requests == 2
    sent = [json.dumps(each.body) for each in vendors.requests]
    with_history = [body for body in sent if "q1" in body]
    assert [("a1" in body, "a2" in body) for body in with_history] == [(0, 0), (1, 0)]


def test_a_file_may_name_several_models(run):
    names = ["gpt-4o", "gpt-4", "openai/gpt-4o"]
    records = [{"model": name, "messages": said("Günaydın", "Merhaba")} for name in names]
    write({"a.jsonl": lines(*records)})
    found, _ = run("cost", "--chat", "a.jsonl", "--json")
    assert (found["model"], found["price"]) == (None, None)
    assert [item["model"] for item in found["items"]] == ["gpt-4o", "gpt-4", "gpt-4o"]
    assert [item["cost"] for item in found["items"]] == [bill(each).cost for each in records]
    assert [each["total"]["requests"] for each in found["by_model"]] == [2, 1]
    month, _ = run("forecast", "--chat", "a.jsonl", "--volume", 3000, "--json")
    assert month["cost"]["estimate"] == pytest.approx(1000 * found["total"]["cost"])
    for command in ("cost", "forecast"):
        assert "Price of openai:gpt-4:" in run(command, "--chat", "a.jsonl")[0]
    assert "several models" in run("forecast", "--chat", "a.jsonl", "--lock", "a", status=1)[1]


def test_a_named_model_that_cannot_be_counted_is_told_once(run, vendors):
    records = [{"model": name, "messages": said("a", "b")} for name in ["gpt-4o", *[CLAUDE] * 30]]
    write({"a.jsonl": lines(*records)})
    found, err = run("cost", "--chat", "a.jsonl", "--json", status=1)
    assert found["total"]["requests"] == len(found["skipped"]) == 1
    assert "30 records left out" in err and "--vendor" in err and vendors.requests == []


@pytest.fixture
def log(run):
    chance = random.Random(0)

    def talk():
        lengths = [chance.randint(1, 60) for _ in range(2 * int(1 + chance.expovariate(0.4)))]
        return {"model": "gpt-4o", "messages": said(*("word " * n for n in lengths))}

    write({"log.jsonl": lines(*(talk() for _ in range(150)))})


def test_a_forecast_of_these_conversations_is_their_cost(log):
    terms = {"chat": True, "prompt_tokens": 2000, "cache_prompt": True, "cache_write_price": 9}
    total, found = (
        bytefold.cost("log.jsonl", **terms).total,
        bytefold.forecast("log.jsonl", **terms),
    )
    assert found.cost.low == found.cost.high == pytest.approx(total.cost)
    assert (found.tokens.estimate, found.requests) == (total.input_tokens, total.requests)
    assert (found.documents, found.total_output_tokens) == (150, total.output_tokens)
    assert found.cost_parts == pytest.approx(
        {part: getattr(total, f"{part}_cost") for part in found.cost_parts}
    )


def test_samples_and_volumes_of_conversations(log):
    truth = bytefold.cost("log.jsonl", chat=True).total.cost
    found = [bytefold.forecast("log.jsonl", chat=True, sample=30, seed=n).cost for n in range(5)]
    assert sum(it.low < truth < it.high < 1.4 * truth for it in found) >= 4
    month = bytefold.forecast("log.jsonl", chat=True, volume=15_000).cost
    assert 70 * truth < month.low < 100 * truth < month.high < 200 * truth


def test_a_lock_of_conversations(run, log):
    first, _ = run("forecast", "--chat", "log.jsonl", "--volume", 99, "--lock", "a.lock", "--json")
    check = bytefold.check_forecast("a.lock")
    assert check.ok and run(*shlex.split(check.command)[1:], "--json")[0] == first
    own = ("--input-price", 1, "--output-price", 1, "--lock", "b.lock")
    assert "records the tokenizer" in run("forecast", "--chat", "log.jsonl", *own, status=1)[1]


@pytest.mark.parametrize("form", ["COMPLETIONS", "ANTHROPIC", "GOOGLE", "RESPONSES"])
def test_a_request_is_priced_as_it_is_counted(form):
    request = getattr(chat_requests, form)
    counted = bytefold.count_chat(request, "gpt-4o")
    assert bill(request, model="gpt-4o").input_tokens == counted.tokens


def test_the_interval_of_tokens_covers_a_prompt_at_each_turn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"a.jsonl": lines(*({"messages": said(*"ab" * turns)} for turns in range(1, 11)))})
    terms = {"model": "gpt-4o", "input_price": 1, "output_price": 0, "prompt_tokens": 2000}
    found = bytefold.forecast("a.jsonl", chat=True, volume=10_000, **terms)
    assert found.tokens.low / 1e6 == pytest.approx(found.cost.low, rel=0.02)
    assert found.tokens.high / 1e6 == pytest.approx(found.cost.high, rel=0.02)


@pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
def test_a_model_without_a_cached_price_gets_no_discount():
    terms = {"model": "gpt-3.5-turbo", "prompt_tokens": 2000, "requests": 5}
    found = bill({"messages": said("a")}, cache_prompt=True, **terms)
    assert found == bill({"messages": said("a")}, **terms)
